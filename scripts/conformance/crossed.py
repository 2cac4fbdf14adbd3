#!/usr/bin/env python3
"""Crosses writers, encodings, codecs, shapes, deletes and widenings, and has every reader read them. See README.md."""

import argparse
import functools
import json
import multiprocessing
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import datafusion
import duckdb
import fastparquet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from large_files import BIN, texts
from pyspark.sql import SparkSession

Random = np.random.Generator
START = 1_700_000_000_000_000
IN_ORDER = datafusion.SessionConfig().with_target_partitions(1)
SLOTS_FROM = 1 << 20  # bytes of a file


def moments(micros: Any) -> pa.Array:
    return pa.array(START + micros, pa.timestamp("us", "UTC"))


def decimals(units: Any) -> pa.Array:
    return pa.array(units, pa.int32()).cast(pa.decimal128(10, 0)).cast(pa.decimal128(9, 0)).view(pa.decimal128(9, 2))


SHAPES: dict[str, Callable[[Random, int], Any]] = {
    "minutes": lambda r, n: moments(np.arange(n) * 60_000_000),
    "jittered": lambda r, n: moments(np.arange(n) * 10 ** r.integers(3, 9) + r.integers(0, 2 ** r.integers(1, 12), n)),
    "arrivals": lambda r, n: moments(np.cumsum(r.integers(0, 2 ** r.integers(4, 30), n))),
    "steps": lambda r, n: (np.arange(n) * r.integers(1, 9000)).astype(np.int32),
    "ints": lambda r, n: r.integers(0, 2 ** r.integers(1, 31), n, np.int32),
    "cycle": lambda r, n: np.arange(n) % r.integers(2, 5000) * 7919,
    "runs": lambda r, n: np.repeat(r.integers(0, 20_000, n), r.integers(1, 14, n))[:n],
    "quarters": lambda r, n: (np.arange(n) * 0.25).astype(np.float32),
    "floats": lambda r, n: r.random(n, np.float32),
    "prices": lambda r, n: r.lognormal(3, 1, n).round(2),
    "invoices": lambda r, n: decimals(np.arange(n) * r.integers(1, 100)),
    "amounts": lambda r, n: decimals(r.integers(0, 10 ** r.integers(2, 9), n)),
    "flags": lambda r, n: r.random(n) < r.random(),
    "keys": lambda r, n: texts("s3://bucket/some/prefix/{:09d}", np.arange(n) * 7),
    "names": lambda r, n: texts("customer {}", r.zipf(1.3, n) % 50_000),
}
WIDER = {pa.int32(): pa.int64(), pa.float32(): pa.float64(), pa.decimal128(9, 2): pa.decimal128(38, 2)}

DELETES: dict[str, Callable[[Random, int], Any]] = {
    "none": lambda r, n: np.zeros(n, bool),
    "one": lambda r, n: np.arange(n) == r.integers(n),
    "scattered": lambda r, n: r.random(n) < r.choice([0.001, 0.01, 0.05, 0.2, 0.5, 0.9]),
    "regular": lambda r, n: np.arange(n) % r.choice([2, 3, 7, 100]) == 0,
    "stretches": lambda r, n: np.repeat(r.random(n) < 0.3, r.choice([5, 300, 9000]))[:n] & (np.arange(n) > 0),
}


def make_rows(r: Random) -> pa.Table:
    n = int(r.integers(30_000, 130_000))
    columns = {"id": pa.array(np.arange(n))}
    for name in r.choice(list(SHAPES), r.integers(1, 4), replace=False):
        values = pa.array(SHAPES[name](r, n))
        columns[str(name)] = values.take(pa.array(np.arange(n), mask=r.random(n) < r.choice([0, 0, 0.02, 0.8])))
    for i in range(SLOTS_FROM // (8 * n) + 1):
        columns[f"noise{i}"] = pa.array(r.integers(-(1 << 62), 1 << 62, n))
    ids = ({"PARQUET:field_id": str(i)} for i in range(1, len(columns) + 1))
    return pa.table(columns, pa.schema(pa.field(k, v.type, metadata=next(ids)) for k, v in columns.items()))


@functools.cache
def spark() -> SparkSession:
    settings: dict[str, Any] = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    return session


def database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def by_pyarrow(r: Random, rows: pa.Table, path: Path) -> None:
    def encodings(kind: pa.DataType) -> list[str]:
        if pa.types.is_string(kind):
            return ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]
        if pa.types.is_floating(kind):
            return ["BYTE_STREAM_SPLIT"]
        return ["DELTA_BINARY_PACKED"] * (pa.types.is_integer(kind) or pa.types.is_timestamp(kind))

    chosen = {f.name: str(r.choice(["PLAIN", "dictionary", *encodings(f.type)])) for f in rows.schema}
    codec = str(r.choice(["zstd", "zstd", "snappy", "gzip", "brotli", "lz4", "none"]))
    pq.write_table(
        rows,
        path,
        compression=codec,
        compression_level=int(r.choice([1, 3, 9, 19])) if codec == "zstd" else None,
        use_dictionary=[name for name, how in chosen.items() if how == "dictionary"],
        column_encoding={name: how for name, how in chosen.items() if how != "dictionary"},
        data_page_version=str(r.choice(["1.0", "2.0"])),
        data_page_size=int(r.choice([8 << 10, 1 << 20])),
        row_group_size=int(r.choice([20_000, 1 << 20])),
        store_decimal_as_integer=bool(r.integers(2)),
        write_page_index=bool(r.integers(2)),
    )


def by_duckdb(r: Random, rows: pa.Table, path: Path) -> None:
    how = f"COMPRESSION {r.choice(['zstd', 'snappy', 'gzip'])}, PARQUET_VERSION {r.choice(['V1', 'V2', 'V2'])}"
    ids = {name: i for i, name in enumerate(rows.column_names, 1)}
    with database() as db:
        db.register("source", rows)
        db.execute(f"COPY source TO ? (FIELD_IDS {ids}, {how})", [str(path)])


def by_polars(r: Random, rows: pa.Table, path: Path) -> None:
    codec: Any = str(r.choice(["zstd", "snappy", "lz4"]))
    schema = pa.schema(f.with_type(pa.large_string()) if f.type == pa.string() else f for f in rows.schema)
    pl.DataFrame(rows).lazy().sink_parquet(path, compression=codec, arrow_schema=schema)


def by_spark(r: Random, rows: pa.Table, path: Path) -> None:
    source, written = path.with_name("source"), path.with_name("written")
    pq.write_table(rows, source)
    frame = spark().read.parquet(str(source))
    frame = frame.select([frame[c].alias(c, metadata={"parquet.field.id": i}) for i, c in enumerate(frame.columns, 1)])
    spark().conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
    writer = frame.coalesce(1).write.option("parquet.writer.version", str(r.choice(["v1", "v2"])))
    writer.parquet(str(written), compression=str(r.choice(["zstd", "snappy", "gzip"])))
    next(written.glob("*.parquet")).rename(path)


def read_by_fastparquet(path: Path) -> pa.Table:
    pd.options.future.infer_string = False  # with it, fastparquet loses the strings that outgrew a dictionary
    with path.open("rb") as file:
        return pa.Table.from_pandas(fastparquet.ParquetFile(file).to_pandas(), preserve_index=False)


@functools.cache
def worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"))


def with_fastparquet(path: Path) -> pa.Table:
    """It crashes on some stored files, so it has a process of its own."""
    try:
        return worker().submit(read_by_fastparquet, path).result()
    except BrokenProcessPool:
        worker.cache_clear()
        raise


def with_duckdb(path: Path) -> pa.Table:
    with database() as db:
        return db.execute("FROM read_parquet(?)", [str(path)]).to_arrow_table()


WRITERS = [by_pyarrow, by_pyarrow, by_pyarrow, by_duckdb, by_duckdb, by_duckdb, by_polars, by_spark]
READERS: dict[str, Callable[[Path], pa.Table]] = {
    "DuckDB": with_duckdb,
    "pyarrow": lambda path: pq.read_table(path, page_checksum_verification=True),
    "Polars": lambda path: pl.read_parquet(path).to_arrow(),
    "DataFusion": lambda path: datafusion.SessionContext(IN_ORDER).read_parquet(str(path)).to_arrow_table(),
    "fastparquet": with_fastparquet,
    "Spark": lambda path: spark().read.parquet(str(path)).toArrow(),
}


def misreads(reader: str, path: Path, want: pa.Table) -> str:
    try:
        got = READERS[reader](path)
        wrong = [f.name for f in want.schema if not same(got[f.name], want[f.name])]
    except Exception as error:  # each reader has its own
        return f"{type(error).__name__}: {str(error)[:300]}"
    return f"wrong values in {wrong}" if wrong else ""


def same(got: pa.ChunkedArray, want: pa.ChunkedArray) -> bool:
    if pa.types.is_decimal(want.type) and pa.types.is_floating(got.type):  # fastparquet has no decimals
        return bool(np.allclose(got.to_numpy(), want.cast(pa.float64()).to_numpy(), 1e-12, equal_nan=True))
    return bool(got.cast(want.type).equals(want))


def try_case(seed: int, home: Path, tally: Counter[str]) -> None:
    r = np.random.default_rng(seed)
    rows, stored, write = make_rows(r), home / "data" / "0.parquet", WRITERS[seed % len(WRITERS)]
    stored.parent.mkdir(parents=True)
    write(r, rows, stored)
    pattern = str(r.choice([*DELETES, "scattered", "scattered"]))
    deleted = DELETES[pattern](r, len(rows))
    widened = [f.name for f in rows.schema if f.type in WIDER and (pattern == "none" or r.integers(2))]
    (home / "deleted").write_text("\n".join(map(str, np.flatnonzero(deleted))))
    changes = [f"{name}=widen:{name}" for name in widened]
    changes += [f"less={r.choice(['position'] * 3 + ['equality'])}:{home / 'deleted'}"] * bool(deleted.any())
    subprocess.run([BIN / "adopt", home, *changes], check=True)
    want = rows.filter(~deleted)
    want = want.cast(pa.schema(f.with_type(WIDER[f.type]) if f.name in widened else f for f in want.schema))

    with mounted(home, tally) as view:
        files = {"served": next(view.iterdir()), "part": next((view / "parquet").iterdir())}
        for reader in list(READERS)[: None if seed // len(WRITERS) % 5 == 0 else -1]:  # Spark is slow
            for form, path in {**files, "export": view / "export.parquet"}.items():
                problem = misreads(reader, path, want)
                if problem and form in files and misreads(reader, stored, rows):
                    tally[f"{reader} misreads the stored file too"] += form == "served"
                elif problem:
                    tally["failed"] += 1
                    print(f"FAIL seed {seed}, {write.__name__}, {pattern}, {widened}: {reader}, {form}: {problem}")
                tally["reads"] += 1


@contextmanager
def mounted(table: Path, tally: Counter[str]) -> Iterator[Path]:
    point = table / "mount"
    point.mkdir()
    subprocess.run([BIN / "icebergfs", "mount", table, point], check=True, capture_output=True)
    try:
        yield point / "current"
        stats = json.loads((point / ".icebergfs" / "stats.json").read_text())
        tally.update({name: stats[name] for name in ("slots_built", "slots_overflowed", "sizes_corrected")})
        print((point / ".icebergfs" / "errors.log").read_text(), end="")
    finally:
        subprocess.run([BIN / "icebergfs", "unmount", "--lazy", point], check=True, capture_output=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int)
    args, tally = parser.parse_args(), Counter[str]()
    for seed in range(args.first_seed, args.first_seed + args.count):
        with tempfile.TemporaryDirectory(suffix=f"-seed{seed}") as home:
            try_case(seed, Path(home), tally)
    print(dict(tally))
    faults = tally["failed"] + tally["slots_overflowed"] + tally["sizes_corrected"]
    return 1 if faults or not tally["slots_built"] else 0


if __name__ == "__main__":
    sys.exit(main())
