"""Reading the schema, one column and every column of a table with deletes, beside the engines that read Iceberg.

Set ICEBERGFS_BASELINE to another build of icebergfs, and it is one more peer for every column.
"""

import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.fs
import pyarrow.parquet as pq
import servers
from harness import BINARY, ROOT, Bench, Mount, Report, Sample, Word, command, install, note, require, timed
from planners import DUCKDB_EXTENSIONS, newest_metadata
from pyiceberg.table import StaticTable
from servers import BUCKET, KEY, REGION, SECRET
from storage import client, flags

FILES, GROUPS = 4, 2
KINDS = {"position": "position deletes", "vector": "vectors", "equality": "equality deletes"}
SUMMED, WIDENED = "n3", "narrow"  # side by side, so that read-ahead runs from the one into the other


def write_data(path: Path, rows: int) -> None:
    """Has pyarrow write 30 columns: an id, 10 of text and 19 of numbers."""
    path.mkdir()
    random = np.random.default_rng(1)
    offsets = pa.py_buffer(np.arange(0, rows * 32 + 1, 32, dtype=np.int32))
    for file in range(FILES):
        arrays = {"id": pa.array(np.arange(file * rows, (file + 1) * rows))}
        for i in range(10):
            digits = pa.py_buffer(random.bytes(rows * 16).hex().encode())
            arrays[f"s{i}"] = pa.StringArray.from_buffers(rows, offsets, digits)
        for i in range(18):
            arrays[f"n{i}"] = pa.array(random.integers(0, 10 ** (i % 5 + 2), rows))
            if f"n{i}" == SUMMED:
                arrays[WIDENED] = pa.array(random.integers(0, 1 << 30, rows, np.int32))
        ids = ({"PARQUET:field_id": str(i + 1)} for i in range(len(arrays)))
        schema = pa.schema(pa.field(name, array.type, metadata=next(ids)) for name, array in arrays.items())
        table = pa.table(arrays, schema)
        pq.write_table(table, path / f"{file}.parquet", row_group_size=rows // GROUPS, compression="zstd")


@dataclasses.dataclass
class Tables:
    """Tables that share their data files, on disk or at an S3 endpoint."""

    bench: Bench
    data: Path
    rows: int  # of a file
    endpoint: str = ""  # for reading
    upload_to: str = ""

    def __post_init__(self) -> None:
        self.size = sum(file.stat().st_size for file in self.data.iterdir())
        self.percent = np.sort(np.random.default_rng(2).choice(self.rows, self.rows // 100, replace=False))

    def gone(self, change: str) -> Any:
        """The rows that a change deletes from each file. DuckDB takes half a minute over 1% of equality deletes."""
        each = (2 * np.arange(GROUPS) + 1) * (self.rows // GROUPS // 2)
        return {"each": each, "equality": self.percent[::20], "widen": self.percent[:0]}.get(change, self.percent)

    def make(self, name: str, *changes: str) -> "Table":
        """A change is a kind of deletes, "each" for a row of each row group, or "widen". Only the first deletes."""
        home = self.bench.scratch / f"{name}-{bool(self.endpoint)}"
        (home / "data").mkdir(parents=True)
        for file in self.data.iterdir():
            (home / "data" / file.name).symlink_to(file)
        gone = self.gone(changes[0])
        np.savetxt(home / "gone", gone, "%d")
        spelled = {kind: f"{kind}:{home / 'gone'}" for kind in KINDS}
        spelled |= {"each": spelled["position"], "widen": f"widen:{WIDENED}"}
        location = f"s3://{BUCKET}/{name}" if self.endpoint else str(home)
        command(adopt(), "-location", location, home, *(f"{change}={spelled[change]}" for change in changes))
        for file in home.glob("*/*") if self.endpoint else []:
            key = f"{BUCKET}/{name}/{file.relative_to(home)}"
            pyarrow.fs.copy_files(str(file), key, destination_filesystem=client(self.upload_to))
        summed = (pq.read_table(file, columns=[SUMMED])[SUMMED].to_numpy() for file in self.data.iterdir())
        total, rows = sum(int(np.delete(values, gone).sum()) for values in summed), FILES * (self.rows - len(gone))
        return Table(self, location, f"{location}/metadata/{newest_metadata(home).name}", rows, total)


@dataclasses.dataclass(frozen=True)
class Table:
    of: Tables
    location: str
    metadata: str
    rows: int
    sum: int

    @contextmanager
    def mount(self, binary: Word = BINARY) -> Iterator[Mount]:
        storage = flags(self.of.endpoint) if self.of.endpoint else []
        with self.of.bench.mount(self.location, "--cache=", *storage, binary=binary) as mount:
            yield mount

    def cold(self, work: Callable[[Path], object], binary: Word = BINARY) -> tuple[float, int, int]:
        """Returns the seconds, bytes and requests that work takes on a new mount."""
        with self.mount(binary) as mount:
            seconds, stats = timed(lambda: work(mount.path)), mount.stats()
        return seconds, stats["storage_bytes"], stats["storage_requests"]

    def properties(self) -> dict[str, str]:
        found = {"endpoint": self.of.endpoint, "region": REGION, "access-key-id": KEY, "secret-access-key": SECRET}
        return {f"s3.{name}": value for name, value in found.items() if self.of.endpoint}

    def sum_by_pyiceberg(self) -> int:
        scan = StaticTable.from_metadata(self.metadata, self.properties()).scan(selected_fields=(SUMMED,))
        return int(pc.sum(scan.to_arrow()[SUMMED]).as_py())

    def sum_by_polars(self) -> int:
        table = StaticTable.from_metadata(self.metadata, self.properties())
        frame = pl.scan_iceberg(table, storage_options=self.properties() or None)
        return int(frame.select(pl.col(SUMMED).sum()).collect().item())

    def duckdb(self) -> duckdb.DuckDBPyConnection:
        db = duckdb.connect(config={"autoinstall_known_extensions": False})
        db.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
        for name in ("avro", "httpfs", "iceberg"):
            db.load_extension(str(next(extensions(self.of.bench).rglob(f"{name}.duckdb_extension"))))
        if self.of.endpoint:
            where = f"ENDPOINT '{self.of.endpoint.removeprefix('http://')}', URL_STYLE 'path', USE_SSL false"
            db.execute(f"CREATE SECRET (TYPE s3, KEY_ID '{KEY}', SECRET '{SECRET}', REGION '{REGION}', {where})")
        return db


@functools.cache
def adopt() -> Path:
    command("go", "build", "-o", BINARY.with_name("adopt"), "./scripts/conformance/adopt", cwd=ROOT)
    return BINARY.with_name("adopt")


def extensions(bench: Bench) -> Path:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", *DUCKDB_EXTENSIONS]
    return bench.kept("duckdb-scanners", lambda path: command(*pip, "duckdb-extension-httpfs==1.5.5", "--target", path))


def share(sample: list[int], whole: int) -> Sample:
    return Sample([100 * size / whole for size in sample], "%")


def schema(report: Report, table: Table, kind: str) -> None:
    def count(mount: Path) -> None:
        rows = sum(pq.read_metadata(file).num_rows for file in (mount / "current").iterdir())
        require(rows == table.rows, "wrong number of rows")

    read = share([table.cold(count)[1]], table.of.size)
    report.add(f"{KINDS[kind]}: bytes read for the row counts", read, at_most=None if kind == "equality" else 2)


def one_column(report: Report, table: Table, kind: str, widened: Table | None) -> None:
    db = table.duckdb()

    def sum_of(source: str, argument: str) -> int:
        return int(db.execute(f"SELECT sum({SUMMED}) FROM {source}(?)", [argument]).fetchall()[0][0])

    def through(mount: Path) -> None:
        require(sum_of("read_parquet", f"{mount}/current/*.parquet") == table.sum, "wrong sum")

    peers: dict[str, Callable[[], int]] = {"DuckDB `iceberg_scan`": lambda: sum_of("iceberg_scan", table.metadata)}
    peers |= {"Polars `scan_iceberg`": table.sum_by_polars, "PyIceberg": table.sum_by_pyiceberg}
    for name, peer in list(peers.items()):
        try:
            right = peer() == table.sum
        except (ValueError, NotImplementedError, duckdb.Error, pl.exceptions.PolarsError) as error:
            note(f"{name} does not read {KINDS[kind]}: {str(error)[:200]}")
            del peers[name]
        else:
            require(right, f"{name} has another sum")
    ours, wider, theirs = [], [], {name: list[float]() for name in peers}
    for _ in range(table.of.bench.runs):
        ours.append(table.cold(through))
        wider += [widened.cold(through)[0]] if widened else []
        for name, peer in peers.items():
            theirs[name].append(timed(peer))
    work, time = f"{KINDS[kind]}: 1 column of 30", Sample([run[0] for run in ours])
    report.add(f"{work}, bytes read", share([run[1] for run in ours], table.of.size), at_most=10)
    for name, times in theirs.items():
        target = 1 if name == "PyIceberg" else 3 if "DuckDB" in name else None
        report.add(work, time, name, Sample(times), at_most=target)
    if widened:
        report.add("the same, with the next column widened", Sample(wider), "before it was", time, at_most=1.1)


def every_column(report: Report, tables: Tables, percent: Table) -> None:
    def read(table: Table, schema: str = "", binary: Word = BINARY) -> Callable[[], tuple[float, int, int]]:
        def work(mount: Path) -> None:
            require(len(pq.read_table(f"{(mount / 'current').resolve()}{schema}")) == table.rows, "other rows")

        return lambda: table.cold(work, binary)

    # Under its first schema a widened table is unchanged, but padded, which rules passthrough out.
    works = [read(tables.make("each", "each")), read(tables.make("padded", "widen"), "@0"), read(percent)]
    if baseline := os.getenv("ICEBERGFS_BASELINE"):
        works.append(read(percent, binary=baseline))
    runs = list(zip(*([work() for work in works] for _ in range(tables.bench.runs)), strict=True))
    one, unchanged, many, *before = (Sample([run[0] for run in some]) for some in runs)
    name = "unchanged, without passthrough"
    report.add("every column, a row deleted in each row group", one, name, unchanged, at_most=2)
    report.add("every column, 1% deleted", many)
    for sample in before:
        report.add("every column, 1% deleted", many, "the baseline", sample, at_most=1)
    if tables.endpoint:
        ours, *others = (Sample([size / requests for _, size, requests in some], "B") for some in runs[2:])
        report.add("its bytes for each request", ours, "the baseline" * len(others), *others)


def measure(title: str, tables: Tables) -> None:
    with Report(f"{tables.size / 1e6:.0f} MB with deletes, {title}, cold") as report:
        made = {kind: tables.make(kind, kind) for kind in KINDS}
        for kind, table in made.items():
            schema(report, table, kind)
            one_column(report, table, kind, tables.make("widened", kind, "widen") if kind == "position" else None)
        every_column(report, tables, made["position"])


def run(bench: Bench) -> None:
    install("minio")
    os.environ["POLARS_ICEBERG_PLANNER"] = "pyiceberg"
    rows = bench.size(250_000, 50_000)
    data = bench.kept(f"thirty-columns-{rows}", lambda path: write_data(path, rows))
    measure("on disk", Tables(bench, data, rows))
    with servers.minio(bench.scratch) as endpoint, servers.proxy(endpoint, 30) as far:
        client(endpoint).create_dir(BUCKET)
        measure("on MinIO at 30 ms", Tables(bench, data, rows, far.url, endpoint))
