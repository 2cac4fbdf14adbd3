#!/usr/bin/env python3
"""Serves large files of many shapes with rows deleted, and checks rows, slots and sizes. See README.md."""

import argparse
import functools
import json
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

BIN = Path(__file__).resolve().parents[2] / "bin"
ROWS = 400_000
# Each view loses the rows of the one before, and more.
SHARES = {"one": 0, "percent": 0.01, "tenth": 0.1, "half": 0.5}


def random() -> np.random.Generator:
    return np.random.default_rng(1)


def counting() -> Any:
    return np.arange(ROWS)


@functools.cache
def documents() -> pa.Array:
    """Long text: 8 MB of Python's own library."""
    texts, size = [], 0
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*/*.py")) + sorted(Path(pa.__path__[0]).rglob("*.py")):
        if size < 8e6:
            texts.append(path.read_text(errors="replace"))
            size += len(texts[-1])
    return pa.array(texts)


def lines() -> pa.Array:
    return pa.array([line for text in documents().to_pylist() for line in text.splitlines()])


def logs() -> pa.Array:
    r = random()
    hosts, codes, times = r.integers(0, 40, ROWS // 4), r.zipf(2, ROWS // 4), r.integers(0, 900, ROWS // 4)
    line = '{{"level":"info","service":"checkout","host":"web-{}.example","status":{},"took_ms":{},"retry":false}}'
    return pa.array([line.format(*values) for values in zip(hosts, codes, times, strict=True)])


def texts(pattern: str, numbers: Any) -> pa.Array:
    return pa.array([pattern.format(n) for n in numbers.tolist()])


def lists(values: Any, lengths: Any) -> pa.Array:
    element = pa.field("element", pa.from_numpy_dtype(values.dtype), metadata={"PARQUET:field_id": "100"})
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values[: offsets[-1]], pa.list_(element))


COLUMNS: dict[str, Callable[[], Any]] = {
    "documents": documents,
    "lines": lines,
    "logs": logs,
    "hex": lambda: texts("{:016x}", random().integers(0, 1 << 62, ROWS // 2)),
    "keys": lambda: texts("s3://bucket/some/prefix/{:09d}", counting() * 7),
    "names": lambda: texts("customer {}", random().zipf(1.3, ROWS) % 50_000),
    "sequence": counting,
    "minutes": lambda: pa.array(1_700_000_000_000_000 + counting() * 60_000_000, pa.timestamp("us")),
    "jitter": lambda: 1_700_000_000_000_000 + np.cumsum(random().integers(0, 2000, ROWS)),
    "cycle": lambda: counting() % 4096 * 7919,
    "runs": lambda: np.repeat(random().integers(0, 20_000, ROWS), random().integers(1, 14, ROWS))[:ROWS],
    "small": lambda: random().integers(0, 1000, ROWS),
    "ints": lambda: random().integers(0, 1 << 20, ROWS, np.int32),
    "steps": lambda: counting() * 0.25,
    "prices": lambda: random().lognormal(3, 1, ROWS).round(2),
    "floats": lambda: random().random(ROWS, np.float32),
    "sparse": lambda: pa.array(random().random(ROWS), mask=random().random(ROWS) < 0.9),
    "flags": lambda: counting() % 3 == 0,
    "embeddings": lambda: lists(random().standard_normal(2000 * 384, np.float32), np.full(2000, 384)),
    "tags": lambda: lists(random().integers(0, 500, ROWS * 2), random().integers(0, 6, ROWS // 2)),
}


@dataclass(frozen=True)
class Shape:
    column: str
    codec: str = "zstd"
    level: int | None = None
    encoding: str = "dictionary"  # which gives way to PLAIN when it is full
    options: dict[str, Any] = field(default_factory=dict)
    widen: bool = False
    by_duckdb: str = ""  # its PARQUET_VERSION

    def __str__(self) -> str:
        more = [*self.options, "widened" * self.widen, self.by_duckdb and f"duckdb{self.by_duckdb}"]
        return "_".join(filter(None, [self.column, f"{self.codec}{self.level or ''}", self.encoding.lower(), *more]))


V2 = {"data_page_version": "2.0"}
SHAPES = [
    *(Shape("documents", level=level, encoding="PLAIN", options={"write_batch_size": 16}) for level in (3, 19)),
    Shape("documents", level=15),
    Shape("documents", "brotli", 11, "PLAIN", {"write_batch_size": 16}),
    *(Shape("lines", codec, level) for codec, level in (("gzip", 9), ("snappy", None), ("lz4", None), ("zstd", 22))),
    Shape("lines", encoding="DELTA_LENGTH_BYTE_ARRAY", options=V2),
    *(Shape("logs", level=level, encoding="PLAIN") for level in (3, 9, 19)),
    Shape("logs", "brotli", 9, "PLAIN"),
    Shape("hex"),
    Shape("hex", "none", encoding="PLAIN"),
    Shape("keys", encoding="DELTA_BYTE_ARRAY"),
    *(Shape("keys", level=level, encoding="PLAIN") for level in (3, 19)),
    Shape("names", options={"write_page_index": True, "write_page_checksum": True}),
    Shape("sequence"),
    Shape("sequence", level=19, encoding="PLAIN"),
    Shape("minutes", encoding="DELTA_BINARY_PACKED"),
    Shape("minutes", "snappy", encoding="DELTA_BINARY_PACKED", options=V2),
    Shape("minutes", "gzip", encoding="PLAIN"),
    Shape("jitter", encoding="DELTA_BINARY_PACKED"),
    Shape("cycle"),
    Shape("cycle", "snappy"),
    Shape("runs"),
    Shape("runs", "none"),
    Shape("small", level=19, encoding="PLAIN"),
    Shape("small", options={"data_page_size": 512}),
    Shape("steps", encoding="BYTE_STREAM_SPLIT"),
    *(Shape("steps", level=level, encoding="PLAIN") for level in (3, 19)),
    Shape("prices", level=19, encoding="PLAIN"),
    Shape("prices", "brotli", 11, "PLAIN"),
    Shape("sparse", options=V2),
    Shape("flags", encoding="PLAIN"),
    Shape("flags", encoding="RLE", options=V2),
    Shape("embeddings"),
    Shape("embeddings", encoding="BYTE_STREAM_SPLIT", options=V2),
    Shape("tags"),
    Shape("ints", encoding="PLAIN", widen=True),
    Shape("floats", encoding="PLAIN", widen=True),
    Shape("floats", encoding="BYTE_STREAM_SPLIT", widen=True),
    *(Shape(column, by_duckdb="V2") for column in ("minutes", "steps", "lines")),
    Shape("names", "snappy", by_duckdb="V1"),
]


def write(shape: Shape, home: Path, ballast: bool) -> tuple[pa.Table, Any]:
    """Returns the table's rows, and for each the share of deletes at which it goes."""
    arrays = {"c": pa.array(COLUMNS[shape.column]())}
    rows = len(arrays["c"])
    if ballast:  # which cannot grow, and so leaves its share of the reserve to the other's slot
        arrays["ballast"] = pa.array(np.frombuffer(random().bytes(rows * 16), "S16"), pa.binary(16))
    fields = [pa.field(n, a.type, metadata={"PARQUET:field_id": str(i)}) for i, (n, a) in enumerate(arrays.items(), 1)]
    table, path = pa.table(arrays, pa.schema(fields)), home / "data" / "0.parquet"
    path.parent.mkdir(parents=True)
    if shape.by_duckdb:
        db = duckdb.connect(config={"autoinstall_known_extensions": False})
        db.register("source", table)
        options = f"FIELD_IDS 'auto', COMPRESSION {shape.codec}, PARQUET_VERSION {shape.by_duckdb}"
        db.execute(f"COPY source TO ? ({options})", [str(path)])
    else:
        leaf = "c.list.element" if pa.types.is_list(table["c"].type) else "c"
        how = {"use_dictionary": [leaf]}
        if shape.encoding != "dictionary":
            how = {"use_dictionary": [], "column_encoding": {leaf: shape.encoding}}  # type: ignore[dict-item]
        level = {leaf: shape.level} if shape.level else None
        codecs = {leaf: shape.codec, "ballast": "zstd"}
        pq.write_table(table, path, compression=codecs, compression_level=level, **how, **shape.options)
    goes = np.random.default_rng(2).random(rows)
    goes[rows // 3] = 0
    changes, before = ["wide=widen:c"] * shape.widen, -1.0
    for tag, share in SHARES.items():
        (home / tag).write_text("\n".join(map(str, np.flatnonzero((goes > before) & (goes <= share)))))
        changes, before = [*changes, f"{tag}=position:{home / tag}"], share
    subprocess.run([BIN / "adopt", home, *changes], check=True)
    return table, goes


def check(shape: Shape, scratch: Path, in_slots: bool) -> tuple[str, list[str]]:
    """Returns a summary and the problems. Alone, a column tries the size. With ballast, it tries its slot."""
    home, point = scratch / f"{shape}-{in_slots}", scratch / "mount"
    table, goes = write(shape, home, ballast=in_slots)
    stored = pq.read_metadata(home / "data" / "0.parquet").row_group(0).column(0).total_compressed_size
    binary = BIN / ("icebergfs-allslots" if in_slots else "icebergfs")
    subprocess.run([binary, "mount", home, point], check=True, capture_output=True)
    problems, growth = [], []
    try:
        for tag, share in SHARES.items():
            (path,) = (point / "tags" / tag).iterdir()
            try:
                got = pq.ParquetFile(path, page_checksum_verification=True)
                growth.append(f"{got.metadata.row_group(0).column(0).total_compressed_size / stored:.2f}")
                have = got.read(["c"])["c"]
                if not have.equals(table["c"].filter(goes > share).cast(have.type)):
                    problems.append(f"{tag}: other rows")
            except (OSError, pa.ArrowException) as error:
                problems.append(f"{tag}: {error}")
            got = None  # an open file would keep the mount busy
        stats = json.loads((point / ".icebergfs" / "stats.json").read_text())
    finally:
        subprocess.run([BIN / "icebergfs", "unmount", point], check=True, capture_output=True)
    problems += [f"{name}: {stats[name]}" for name in ("sizes_corrected", "slots_overflowed") if stats[name]]
    return f"{stored / 1e6:5.2f} MB x{'/'.join(growth)}, {stats['slots_built']} slots", problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="try only the shapes that have one of these in their names")
    words, failed = parser.parse_args().words, 0
    shapes = [shape for shape in SHAPES if not words or any(word in str(shape) for word in words)]
    for shape in shapes:
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "mount").mkdir()
            (alone, problems), (in_slots, more) = (check(shape, Path(scratch), forced) for forced in (False, True))
        print(f"{shape!s:58} {alone}; with ballast {in_slots}", *problems, *more, sep="\n  FAIL ", flush=True)
        failed += bool(problems or more)
    print(f"{len(shapes) - failed} passed, {failed} failed")
    return 1 if failed or not shapes else 0


if __name__ == "__main__":
    sys.exit(main())
