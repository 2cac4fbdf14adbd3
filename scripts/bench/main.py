"""Runs benchmark suites. A suite is a file in this directory that defines run(bench)."""

import argparse
import importlib
import multiprocessing
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import harness


def suites() -> list[str]:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return [file.stem for file in files if re.search(r"^def run\(", file.read_text(), re.MULTILINE)]


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    return f"{cores}, {memory / 1e9:.0f} GB, Linux {platform.release()}, load {os.getloadavg()[0]:.1f} at the start"


def run_suite(name: str, quick: bool, runs: int) -> None:
    with tempfile.TemporaryDirectory(prefix="icebergfs-bench-") as scratch:
        importlib.import_module(name).run(harness.Bench(quick, runs, Path(scratch)))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench.sh", description="Runs the benchmarks beside their peers.")
    parser.add_argument("--quick", action="store_true", help="small inputs and few runs: a check, not a measurement")
    parser.add_argument("--runs", type=int, help="times to measure each thing (5, or 2 with --quick)")
    parser.add_argument("--list", action="store_true", help="name the suites")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="by default, all: " + ", ".join(suites()))
    args = parser.parse_args()
    if args.list:
        print(*suites(), sep="\n")
        return 0
    for name in set(args.suites) - set(suites()):
        parser.error(f"no suite is named {name!r}: they are {', '.join(suites())}")
    if args.runs is not None and args.runs < 1:
        parser.error("--runs must be 1 or more")
    runs = args.runs or (2 if args.quick else 5)
    print(f"{machine()}. Medians of {runs} runs{', on the small inputs of --quick' * args.quick}.", flush=True)
    failed = []
    for name in args.suites or suites():
        # A process of its own keeps one suite's imports, memory and failure from the next.
        process = multiprocessing.Process(target=run_suite, args=(name, args.quick, runs))
        process.start()
        process.join()
        failed += [name] * (process.exitcode != 0)
    if failed:
        print("FAILED:", *failed, file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
