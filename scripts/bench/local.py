"""Reading an unchanged local file through the mount, with kernel passthrough and without."""

import json
import sys
from functools import partial
from pathlib import Path

from harness import Bench, Report, Sample, command
from inputs import shaped


def run(bench: Bench) -> None:
    table = shaped(bench, "megabytes", bench.size(1000, 100))
    # In a user namespace a mount lacks the privilege that passthrough needs.
    ways: list[list[str]] = [[], ["unshare", "--user", "--map-root-user", "--mount"]]
    with Report("Reading an unchanged local file that is in the page cache") as report:
        for way in ways:
            result = json.loads(command(*way, sys.executable, __file__, table, bench.scratch, str(bench.runs)).output)
            first, again, native = (Sample(result[key]).rate(result["size"]) for key in ("first", "again", "native"))
            if result["passthrough"]:
                report.add("with passthrough", first, "native", native, at_least=0.95)
            else:
                report.add("without passthrough", first, "native", native)
                report.add("without passthrough, a second time", again, "native", native)
                break


def read(path: Path) -> float:
    return command("dd", f"if={path}", "of=/dev/null", "bs=1M").seconds


def measure(bench: Bench, table: Path) -> dict[str, object]:
    stored = next(table.glob("data/*.parquet"))
    times: dict[str, list[float]] = {"first": [], "again": [], "native": []}
    read(stored)
    for _ in range(bench.runs):
        with bench.mount(table) as mount:
            read_served = partial(read, next((mount.path / "current").iterdir()))
            times["first"].append(read_served())
            times["again"].append(read_served())
            times["native"].append(read(stored))
            passthrough = "without passthrough" not in mount.log.read_text()
    return {**times, "size": stored.stat().st_size, "passthrough": passthrough}


if __name__ == "__main__":
    print(json.dumps(measure(Bench(False, int(sys.argv[3]), Path(sys.argv[2])), Path(sys.argv[1]))))
