"""Parts and `cp` against DuckDB's COPY and Polars' sinks, and Hive folders on a million files."""

import shutil
from pathlib import Path

import polars as pl
import pyarrow.dataset as ds
from harness import BINARY, Bench, Report, Sample, command, require, timed
from inputs import demo
from planners import java_table
from rows import duck

# The snapshot before the sample table's first delete, so that the peers can read its files as they are stored.
VIEW = "tags/audited/where.region.eq.eu"


def parts(bench: Bench, table: Path, ending: str, report: Report) -> None:
    stored = command(BINARY, "cat", table, f"{VIEW}/raw/uris.txt").output.split()
    rows = int(command(BINARY, "cat", table, f"{VIEW}/count.txt").output)
    ours, theirs = bench.scratch / "ours", bench.scratch / "theirs"

    def copy() -> float:
        shutil.rmtree(ours, ignore_errors=True)
        return command(BINARY, "cp", table, f"{VIEW}/{ending}", ours).seconds

    def read() -> float:
        with bench.mount(table) as mount:
            return command("sh", "-c", 'cat "$0"/* > "$1"', mount.path / VIEW / ending, theirs).seconds

    def duckdb() -> float:
        options = "FORMAT csv" if ending == "csv" else "FORMAT parquet, COMPRESSION zstd"
        query = f"FROM read_parquet({stored}, hive_partitioning = false) WHERE region = 'eu'"
        return timed(lambda: duck().execute(f"COPY ({query}) TO '{theirs}' ({options})"))

    def polars() -> float:
        frame = pl.scan_parquet(stored, hive_partitioning=False).filter(pl.col("region") == "eu")
        return timed(lambda: frame.sink_csv(theirs) if ending == "csv" else frame.sink_parquet(theirs))

    rounds = [[work() for work in (copy, read, duckdb, polars)] for _ in range(bench.runs)]
    copied, mounted, *peers = (Sample(times) for times in zip(*rounds, strict=True))
    require(ds.dataset(ours, format=ending).count_rows() == rows, "the copy has other rows")
    name, peer = min(zip(("DuckDB `COPY`", "Polars' sink"), peers, strict=True), key=lambda pair: pair[1].median)
    report.add(f"`icebergfs cp` of `{ending}/`, {rows:,} matching rows", copied, name, peer, at_least=1)
    report.add(f"`cat {ending}/*` on a new mount", mounted, name, peer, at_least=1)


def folders(bench: Bench, report: Report) -> None:
    table, files = java_table(bench)
    rounds = []
    for _ in range(bench.runs):
        with bench.mount(table) as mount:
            view = (mount.path / "current").resolve()
            command("cat", view / "plan.txt")
            tsv = command("cat", view / "partitions.tsv", keep=False)
            top = command("ls", view / "partitions")
            one = command("ls", view / "partitions" / top.output.split()[1])
            require(len(one.output.split()) == 1000, "the folder has other files")
            rounds.append((top.seconds, tsv.seconds, one.seconds))
    listed, reported, folder = (Sample(times) for times in zip(*rounds, strict=True))
    report.add(f"`ls partitions/` of {files:,} files, planned", listed, "`partitions.tsv`", reported, at_most=2)
    report.add("`ls` of one folder, of 1,000 files", folder)


def run(bench: Bench) -> None:
    table = demo(bench)
    with Report("Extracts") as report:
        for ending in ("csv", "parquet"):
            parts(bench, table, ending, report)
        folders(bench, report)
