"""Serving files that must change: under a new footer, and without their deleted rows."""

import functools
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
from harness import BINARY, ROOT, Bench, Report, Sample, command, require, timed
from pyiceberg.table import StaticTable


@functools.cache
def writer() -> Path:
    program = BINARY.with_name("bench-served")
    command("go", "build", "-o", program, "./scripts/bench/served", cwd=ROOT)
    return program


def table_of(bench: Bench, shape: str, rows: int) -> Path:
    return bench.kept(f"served-{shape}-{rows}", lambda path: command(writer(), shape, str(rows), path))


def only_file(view: Path) -> Path:
    (path,) = view.iterdir()
    return path


def read_bytes(path: Path) -> float:
    return command("dd", f"if={path}", "of=/dev/null", "bs=1M").seconds


def new_footer(bench: Bench, report: Report) -> None:
    # Under its first schema the file is unchanged, but padded, which rules passthrough out.
    table = table_of(bench, "renamed", bench.size(20_000_000, 1_000_000))
    speeds: dict[str, list[float]] = {"": [], "@0": []}
    stored = next(table.glob("data/*.parquet"))
    read_bytes(stored)
    for run in range(bench.runs):
        for schema, found in sorted(speeds.items(), reverse=run % 2 == 1):  # so that neither always reads first
            with bench.mount(table) as mount:
                path = only_file(Path(f"{(mount.path / 'current').resolve()}{schema}"))
                found.append(path.stat().st_size / read_bytes(path))
                require(path.stat().st_size > stored.stat().st_size, "the file is not padded")
                require(("area" in pq.read_schema(path).names) == (not schema), "wrong columns")
    renamed, unchanged = (Sample(found, "B/s") for found in speeds.values())
    report.add("a file under a new footer", renamed, "unchanged, without passthrough", unchanged, at_least=0.8)


def one_percent_deleted(bench: Bench, report: Report) -> None:
    rows = bench.size(5_000_000, 500_000)
    table = table_of(bench, "percent", rows)
    live = rows - rows // 100
    metadata = max(table.glob("metadata/*.metadata.json"), key=lambda path: path.stat().st_mtime_ns)

    def scan() -> None:
        require(len(StaticTable.from_metadata(str(metadata)).scan().to_arrow()) == live, "PyIceberg has other rows")

    def collect() -> None:
        require(len(pl.scan_iceberg(str(metadata)).collect()) == live, "Polars has other rows")

    def read(view: Path, want: int) -> None:
        require(len(pq.read_table(view)) == want, f"{view} has other rows")

    scan()
    collect()
    cold, peer, polars = [], [], []
    for _ in range(bench.runs):
        with bench.mount(table) as mount:
            cold.append(timed(functools.partial(read, mount.path / "current", live)))
        peer.append(timed(scan))
        polars.append(timed(collect))
    report.add("pyarrow, 1% of rows deleted, cold", Sample(cold), "PyIceberg's scan", Sample(peer), at_most=2.5)
    report.add("pyarrow, 1% of rows deleted, cold", Sample(cold), "Polars `scan_iceberg`", Sample(polars))
    with bench.mount(table) as mount:
        deleted = functools.partial(read, mount.path / "current", live)
        unchanged = functools.partial(read, mount.path / "tags" / "whole", rows)
        deleted()
        unchanged()
        ours, theirs = bench.race(deleted, unchanged)
    report.add("the same, once built", ours, "the table before its deletes", theirs, at_most=1.1)


def bounded_memory(bench: Bench, report: Report) -> None:
    rows = bench.size(50_000_000, 2_000_000)
    table = table_of(bench, "large", rows)
    with bench.mount(table, "--max-memory", "1G") as mount:
        path = only_file(mount.path / "current")
        seconds = read_bytes(path)
        require(pq.read_metadata(path).num_rows == rows - rows // 100 - rows // 5, "wrong number of rows")
        require(not mount.stats().get("sizes_corrected"), "the file outgrew its size")
        stored = max(file.stat().st_size for file in table.glob("data/*"))
        work = f"{stored / 1e6:,.0f} MB with deletes in every row group and {rows // 5:,} equality keys"
        report.add(work, Sample([seconds]))
        report.add("its peak memory, under --max-memory 1G", Sample([mount.memory(peak=True)], "B"), at_most=1e9)


def run(bench: Bench) -> None:
    with Report("Serving changed files") as report:
        for part in (new_footer, one_percent_deleted, bounded_memory):
            part(bench, report)
