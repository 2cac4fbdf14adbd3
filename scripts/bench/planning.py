"""Planning on a million files beside Polars, the fastest peer: cold, from the index, and on a mount."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import servers
from chart import bar_chart
from harness import BINARY, ROOT, Bench, Mount, Report, Sample, Word, command, install, note, require, timed
from inputs import cold_ls, count_files
from planners import PEERS, java_table, newest_metadata, view_of
from servers import BUCKET

POLARS_FIRST, POLARS = "Polars, first plan", "Polars, repeated"
PLUGIN = "polars-iceberg==0.1.1"

MEMORY = 500_000_000
GROWING = ("id", "ts")  # the columns that grow with the commits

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
    first, polars = plan_with_polars(bench, table)
    index = bench.scratch / "index"
    with Report(f"`icebergfs ls` from a new process, on {files:,} files") as report:
        cold = write_index(bench, table, index, report, first, polars)
        indexed = from_index(bench, table, index, report, polars)
        on_minio(bench, table, report)
    with Report("On a mount that has planned once") as report:
        with bench.mount(table, "--cache", index) as mount:
            report.add(
                "its first plan, from the index", Sample([timed(partial(count_files, mount.path / view_of("id")))])
            )
            warm = new_predicates(bench, mount, report, polars)
            real = list_everything(bench, mount, report, files)
        stat_everything(bench, table, index, real, report, files)

    samples = {POLARS_FIRST: first, POLARS: polars, "icebergfs, cold process": cold}
    samples |= {"icebergfs, new process with the index": indexed, "icebergfs, new predicate on a mount": warm}
    chart = ROOT / ("bin" if bench.quick else "docs") / "planning.svg"
    chart.write_text(
        bar_chart(f"Finding one id among {files:,} files", {name: s.median for name, s in samples.items()})
    )
    note(f"drew {chart}")


def plan_with_polars(bench: Bench, table: Path) -> tuple[Sample, Sample]:
    """Returns the time of its first plan, and of those after it in the same process."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", PLUGIN]
    plugin = bench.kept("polars-iceberg", lambda path: command(*pip, "--target", path))
    env = {"PYTHONPATH": str(plugin), "POLARS_ICEBERG_PLANNER": "plugin"}
    script = PEERS / "python_planners.py"
    planned = command(sys.executable, script, "polars", newest_metadata(table), str(1 + bench.runs), env=env)
    first, *later, error = planned.output.splitlines()
    ours = json.loads(command(BINARY, "cat", table, f"{view_of('id')}/files.jsonl").output)["uri"]
    require(Path(ours).name in error, f"icebergfs planned {ours}, and Polars {error}")
    return Sample([float(first)]), Sample([*map(float, later)])


def write_index(bench: Bench, table: Path, index: Path, report: Report, first: Sample, polars: Sample) -> Sample:
    """Returns the times of a cold plan."""

    def plan_and_write() -> float:
        shutil.rmtree(index, ignore_errors=True)
        return cold_ls(table, view_of("id"), "--cache", index).seconds

    rounds = [(cold_ls(table, view_of("id")).seconds, plan_and_write()) for _ in range(bench.runs)]
    cold, writing = map(Sample, zip(*rounds, strict=True))
    report.add("cold, every manifest", cold, POLARS_FIRST, first)
    report.add("cold, every manifest", cold, POLARS, polars, at_least=4)
    report.add("writing the index", writing, "a cold plan", cold, at_most=2)
    report.add("the index on disk", Sample([int(command("du", "-sB1", index).output.split()[0])], "B"))
    return cold


def from_index(bench: Bench, table: Path, index: Path, report: Report, polars: Sample) -> Sample:
    """Returns the times for id."""
    os.sync()  # or writing the index back would take its share of the cores
    samples, peak = {}, 0
    for column, nth in NEW_PREDICATES.items():
        views = [f"current/where={nth(n)}" for n in range(bench.runs)]
        listings = [cold_ls(table, view, "--cache", index) for view in views]
        if column == "customer_id":
            require(listings[0].output == cold_ls(table, views[0]).output, "the index gives other files")
        samples[column] = Sample([listing.seconds for listing in listings])
        peak = max(peak, *(listing.peak_memory for listing in listings))
        report.add(f"with the index, `{column}`", samples[column], POLARS, polars, at_least=20)
    report.add("the most memory of those", Sample([peak], "B"), at_most=150e6)
    return samples["id"]


def on_minio(bench: Bench, table: Path, report: Report) -> None:
    # Importing pyarrow any sooner would raise the peak memory that Linux reports of our commands.
    from storage import client, flags

    install("minio")
    with servers.minio(bench.scratch) as endpoint, servers.proxy(endpoint, 30) as far:
        bucket = client(endpoint)
        bucket.create_dir(BUCKET)
        for file in [*table.glob("metadata/*-m0.avro"), *newest_files(table)]:
            with bucket.open_output_stream(f"{BUCKET}/million/metadata/{file.name}") as copy:
                copy.write(file.read_bytes())
        options: list[Word] = [*flags(far.url), "--cache", bench.scratch / "remote-index"]

        def plan(path: str) -> tuple[float, int]:
            before = far.counts()[0]
            seconds = command(BINARY, "cat", *options, f"s3://{BUCKET}/million", path).seconds
            return seconds, far.counts()[0] - before

        plan(f"{view_of('id')}/files.jsonl")
        _, to_find = plan("current/schema.txt")
        plans = [plan(f"current/where={NEW_PREDICATES['sku'](n)}/files.jsonl") for n in range(bench.runs)]
    report.add("with the index, `sku`, on MinIO at 30 ms", Sample([seconds for seconds, _ in plans]))
    beyond = Sample([max(requests for _, requests in plans) - to_find], "requests")
    report.add("its requests, beyond those that find the table", beyond, at_most=0)


def newest_files(table: Path) -> list[Path]:
    """What a reader needs of the table, apart from its manifests."""
    metadata = newest_metadata(table)
    manifest_list = Path(json.loads(metadata.read_text())["snapshots"][-1]["manifest-list"])
    return [metadata, metadata.with_name("version-hint.text"), metadata.with_name(manifest_list.name)]


def new_predicates(bench: Bench, mount: Mount, report: Report, polars: Sample) -> Sample:
    """Returns the times for id."""
    samples = {}
    for column, nth in NEW_PREDICATES.items():
        views = [mount.path / "current" / f"where={nth(n)}" for n in range(bench.runs)]
        samples[column] = Sample([timed(partial(count_files, view)) for view in views])
        target = 500 if column in GROWING else 100
        report.add(f"a new predicate on `{column}`", samples[column], POLARS, polars, at_least=target)
    slowest = Sample([max(sample.values[0] for sample in samples.values())])
    report.add("the slowest first use of a column", slowest, POLARS, polars, at_least=100)
    return samples["id"]


def list_everything(bench: Bench, mount: Mount, report: Report, files: int) -> Path:
    """Returns a directory of as many real files."""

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
    report.add("resident memory just after listing all files", Sample([mount.memory()], "B"))
    time.sleep(3)
    report.add("the same, three seconds later", Sample([mount.memory()], "B"), at_most=250e6)
    first = Sample([*first.values, *map(ls, views[1:])])
    require(count_files(views[-1]) == files, "a listing of everything lost files")
    report.add("`ls -f` of all files", first, "as many real files", native, at_most=3)
    report.add("`ls -f` again", bench.repeat(partial(ls, views[-1])), "as many real files", native)
    return real


def stat_everything(bench: Bench, table: Path, index: Path, real: Path, report: Report, files: int) -> None:
    def ls(directory: Path) -> Sample:
        listing = command("ls", "-l", f"{directory}/")
        require(listing.output.count("\n") == files + 1, "ls -l lost files")
        return Sample([listing.seconds])

    native, peak = ls(real), 0
    for follows_link, way in (True, "through the link `current`"), (False, "in `snapshots/<id>`"):
        with bench.mount(table, "--max-memory", str(MEMORY), "--cache", index) as mount:
            current = mount.path / "current"
            ours = ls(current if follows_link else current.resolve())
            report.add(f"`ls -l` of all files on a new mount, {way}", ours, "as many real files", native, at_most=3)
            peak = max(peak, mount.memory(peak=True))
    report.add("its peak memory, under `--max-memory 500M`", Sample([peak], "B"), at_most=MEMORY)
