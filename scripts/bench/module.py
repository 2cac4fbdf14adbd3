"""The Python module beside PyIceberg. Each is timed in a new process."""

import os
import sys

from harness import BINARY, ROOT, Bench, Report, Sample, command, require
from inputs import demo
from planners import newest_metadata
from tpch import tables

WITH_MODULE = {"PYTHONPATH": str(ROOT / "scripts/python"), "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}


def race(bench: Bench, ours: str, theirs: str, path: str, metadata: str) -> list[Sample]:
    """Each program prints a number of rows."""
    rounds = []
    for _ in range(bench.runs):
        runs = [command(sys.executable, "-c", code, path, metadata, env=WITH_MODULE) for code in (ours, theirs)]
        require(int(runs[0].output) == int(runs[1].output), f"the rows differ: {runs}")
        rounds.append([run.seconds for run in runs])
    return [Sample(times) for times in zip(*rounds, strict=True)]


def run(bench: Bench) -> None:
    lake = "import icebergfs, sys; lake = icebergfs.connect(sys.argv[1]); "
    scan = "import sys, pyiceberg.table as t; scan = t.StaticTable.from_metadata(sys.argv[2]).scan(); "
    with Report("From Python, imports included") as report:
        table = demo(bench)
        codes = lake + "print(int(lake.fs.cat('count.txt')))", scan + "print(scan.count())"
        ours, theirs = race(bench, *codes, str(table), str(newest_metadata(table)))
        report.add("`connect` and `count.txt` of the demo", ours, "PyIceberg's count", theirs, at_most=0.5)
        table = tables(bench) / "lineitem"
        codes = lake + "print(len(lake.dataset().to_table()))", scan + "print(len(scan.to_arrow()))"
        ours, theirs = race(bench, *codes, str(table), str(newest_metadata(table)))
        report.add("`dataset().to_table()` of TPC-H's `lineitem`", ours, "PyIceberg's scan", theirs, at_most=1)
