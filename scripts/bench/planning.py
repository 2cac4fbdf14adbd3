"""Planning on a million files, beside Iceberg Java, iceberg-go, DuckDB and PyIceberg."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from chart import bar_chart
from harness import ROOT, Bench, Mount, Report, Sample, command, note, require, timed
from inputs import cold_ls, count_files
from planners import FILTERS, JAVA_WARM, Planners, java, java_table, view_of

MEMORY = 500_000_000

# For each column, the nth of a series of predicates that match few files or none.
NEW_PREDICATES: dict[str, Callable[[int], str]] = {
    "id": lambda n: f"id={(7 + n) * 1_000_003}",
    "ts": lambda n: f"ts=2026-08-{n % 20 + 1:02}T12:00:00.{n:06}",
    "customer_id": lambda n: f"customer_id={(n + 1) * 1_000_003}",
    "region": lambda n: f"region=zz{n}",
    "sku": lambda n: f"sku=SKU-0{10_000 + n}",
    "quantity": lambda n: f"quantity>{100 + n}",
    "amount": lambda n: f"amount>{90_000 + n}",
    "discount": lambda n: f"discount>0.9999{n}",
    "note": lambda n: f"note<a0{n}",
}


def run(bench: Bench) -> None:
    table, files = java_table(bench)
    planners = Planners(bench, table)
    peers: dict[str, dict[str, Sample]] = {}
    cold: dict[str, Sample] = {}
    with Report(f"`icebergfs ls` from a cold process, on {files:,} files") as report:
        for query in FILTERS:
            peers[query] = planners.measure(query)
            cold[query] = Sample([cold_ls(table, view_of(query)).seconds for _ in range(bench.runs)])
            fastest = min(peers[query], key=lambda name: peers[query][name].median)
            targets = {"date": {fastest: 1}, "id": {JAVA_WARM: 4}, "customer": {JAVA_WARM: 4}, "all": {}}[query]
            work = f"`{FILTERS[query]}`" if FILTERS[query] else "no filter"
            for name, theirs in peers[query].items():
                report.add(work, cold[query], name, theirs, at_least=targets.get(name))

    with Report("On a mount that has planned once") as report:
        with bench.mount(table) as mount:
            count_files(mount.path / view_of("id"))
            warm = new_predicates(bench, mount, report, peers["id"][JAVA_WARM])
            list_everything(bench, mount, report, files, peers["all"][JAVA_WARM])
        stat_everything(bench, table, report, files)
        after_a_commit(bench, table, report)

    seconds = {name: sample.median for name, sample in peers["id"].items()}
    seconds |= {"icebergfs, cold process": cold["id"].median, "icebergfs, new predicate on a mount": warm.median}
    chart = ROOT / ("bin" if bench.quick else "docs") / "planning.svg"
    chart.write_text(bar_chart(f"Finding one id among {files:,} files", seconds))
    note(f"drew {chart}")


def new_predicates(bench: Bench, mount: Mount, report: Report, java_warm: Sample) -> Sample:
    """Returns the times for id."""
    samples = {}
    for column, nth in NEW_PREDICATES.items():
        views = [mount.path / "current" / f"where={nth(n)}" for n in range(bench.runs)]
        samples[column] = Sample([timed(partial(count_files, view)) for view in views])
        report.add(f"a new predicate on `{column}`", samples[column], JAVA_WARM, java_warm, at_least=100)
    slowest = Sample([max(sample.values[0] for sample in samples.values())])
    report.add("the slowest first use of a column", slowest, JAVA_WARM, java_warm, at_least=100)
    return samples["id"]


def list_everything(bench: Bench, mount: Mount, report: Report, files: int, java_warm: Sample) -> None:
    def make_files(path: Path) -> None:
        path.mkdir()
        for name in os.listdir(mount.path / "current"):
            (path / name).touch()

    def ls(directory: Path) -> float:
        return command("ls", "-f", f"{directory}/", keep=False).seconds

    real = bench.kept(f"empty-files-{files}", make_files)
    ls(real)
    native = bench.repeat(partial(ls, real))
    # The kernel keeps a listing, so only a view that it has not seen makes us give one.
    views = [mount.path / "current" / f"where=id>-{n + 1}" for n in range(bench.runs)]
    first = Sample([ls(views[0])])
    report.add("resident memory after listing all files", Sample([mount.memory()], "B"), at_most=MEMORY)
    first = Sample([*first.values, *map(ls, views[1:])])
    require(count_files(views[-1]) == files, "a listing of everything lost files")
    report.add("`ls -f` of all files", first, JAVA_WARM, java_warm, at_least=1)
    report.add("`ls -f` of all files", first, "as many real files", native, at_most=3)
    report.add("`ls -f` again", bench.repeat(partial(ls, views[-1])), "as many real files", native)


def stat_everything(bench: Bench, table: Path, report: Report, files: int) -> None:
    with bench.mount(table, "--max-memory", str(MEMORY)) as mount:
        listing = command("ls", "-l", f"{mount.path}/current/")
        require(listing.output.count("\n") == files + 1, "ls -l lost files")
        report.add("`ls -l` of all files, on a new mount", Sample([listing.seconds]))
        report.add("its peak memory, under `--max-memory 500M`", Sample([mount.memory(peak=True)], "B"), at_most=MEMORY)


def after_a_commit(bench: Bench, original: Path, report: Report) -> None:
    table = bench.scratch / "growing"
    shutil.copytree(original, table, ignore=shutil.ignore_patterns("snap-*", ".*"))
    last_list = max(original.glob("metadata/snap-*"), key=lambda path: path.stat().st_mtime)
    shutil.copy(last_list, table / "metadata")
    command(*java("append", table))
    with bench.mount(table, "--refresh", "1s") as mount:
        count_files(mount.path / view_of("id"))
        snapshot, before = os.readlink(mount.path / "current"), mount.stats()
        command(*java("append", table))
        command(
            "timeout",
            "60",
            "sh",
            "-c",
            'while [ "$(readlink "$0")" = "$1" ]; do sleep 0.1; done',
            mount.path / "current",
            snapshot,
        )
        seconds = timed(partial(count_files, mount.path / view_of("id")))
        after = mount.stats()
    report.add("the first listing after a commit", Sample([seconds]))
    for what in ("manifest_lists", "manifests"):
        read = after[f"{what}_read"] - before[f"{what}_read"]
        report.add(f"{what.replace('_', ' ')} that it read", Sample([read], ""), at_most=1)
