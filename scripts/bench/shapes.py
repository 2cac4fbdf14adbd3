"""Planning on tables of other shapes, each beside one a tenth of its size, to show what outgrows its work."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import BINARY, Bench, Report, Sample, Word, command, require, timed
from inputs import cold_ls, count_files, shaped

ONE_FILE = "current/where=id=4500"
ABOUT_TEN = 12
NAME_MAX = 255


def run(bench: Bench) -> None:
    with Report("Other shapes") as report:
        for shape, n, work in (
            ("manifest", bench.size(500_000, 100_000), "one manifest of {:,} files"),
            ("manifests", bench.size(100_000, 10_000), "{:,} manifests of one file"),
            ("columns", bench.size(500, 100), "20,000 files with statistics on {:,} columns"),
            ("snapshots", bench.size(10_000, 1_000), "{:,} snapshots"),
        ):
            large, small = (shaped(bench, shape, size) for size in (n, n // 10))
            ours, tenth = bench.race(partial(find_one, large), partial(find_one, small))
            report.add(work.format(n), ours, "a tenth as many", tenth, at_most=ABOUT_TEN)
        many_deletes(bench, report)
        many_predicates(bench, report)
        many_files(bench, report)


def find_one(table: Path, *flags: Word) -> None:
    require(cold_ls(table, ONE_FILE, *flags).output.count("\n") == 1, f"{table}: one file holds the id")


def many_files(bench: Bench, report: Report) -> None:
    n, memory = bench.size(10_000_000, 1_000_000), bench.size(500_000_000, 128_000_000)
    large, small, flags = shaped(bench, "files", n), shaped(bench, "files", n // 10), ("--max-memory", str(memory))
    ours, tenth = bench.race(partial(find_one, large, *flags), partial(find_one, small, *flags))
    report.add(f"{n:,} files", ours, "a tenth as many", tenth, at_most=ABOUT_TEN)
    with bench.mount(large, *flags) as mount:
        times = []
        for column in ("c2", "c3", "c4", "c5"):  # together, their bounds are more than the cache holds
            view = mount.path / "current" / f"where=id IN (0,{(n - 1) * 1000}) OR {column}<0"
            times.append(timed(partial(count_files, view)))
            require(count_files(view) == 2, "a cache that is too small changed a listing")
        report.add("the same on a mount with too little memory, by a new column", Sample(times), "a cold process", ours)
        report.add("that mount's peak memory", Sample([mount.memory(peak=True)], "B"), at_most=memory)


def many_deletes(bench: Bench, report: Report) -> None:
    n = bench.size(100_000, 20_000)
    large, small = shaped(bench, "deletes", n), shaped(bench, "deletes", n // 10)
    lines = command(BINARY, "cat", small, "current/files.jsonl").output.splitlines()
    require({len(json.loads(line)["deletes"]) for line in lines} == {1}, "each file has one delete file")
    ours, tenth = bench.race(
        *(partial(command, BINARY, "cat", t, "current/files.jsonl", keep=False) for t in (large, small))
    )
    report.add(f"binding {n:,} delete files to as many data files", ours, "a tenth as many", tenth, at_most=ABOUT_TEN)


def many_predicates(bench: Bench, report: Report) -> None:
    n = bench.size(1_000_000, 100_000)
    with bench.mount(shaped(bench, "files", n)) as mount:
        count_files(mount.path / ONE_FILE)
        fresh = iter(range(10**9))

        def list_one(values: int = 1) -> None:
            start = next(fresh) % 900
            name = f"where=id IN ({','.join(str(1000 * i + start) for i in range(values))})"
            require(len(name) <= NAME_MAX, "the name is too long")
            require(count_files(mount.path / "current" / name) == values, f"{name} lost files")

        longest, single = bench.race(partial(list_one, 42), list_one)
        report.add(f"an `IN` list that fills a name (42 values), on {n:,} files", longest, "one value", single)

        def in_a_process(_: int) -> None:
            found = command("ls", "-U", mount.path / "current" / f"where=id={next(fresh) * 1000 + 999}")
            require(found.output.count("\n") == 1, "one file holds the id")

        def processes(at_once: int) -> None:
            with ThreadPoolExecutor(at_once) as pool:
                list(pool.map(in_a_process, range(64)))

        together, in_turn = bench.race(partial(processes, 64), partial(processes, 1))
        report.add(
            "64 processes list different predicates at once", together, "one after another", in_turn, at_most=1.2
        )
