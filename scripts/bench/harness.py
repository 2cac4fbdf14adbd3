"""What the benchmark suites share: timing, commands, mounts, and tables of results.

A suite is a file beside this one:

    def run(bench: Bench) -> None:
        with bench.mount(table) as mount, Report("Reading") as report:
            ours, peer = bench.race(lambda: read(mount.path), lambda: read(table))
            report.add("cat of one file", ours, "native", peer, at_least=0.95)
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
BINARY = ROOT / "bin" / "icebergfs"
PATIENCE = 1800  # seconds, after which a command is taken to have hung

Word = str | Path


@dataclass(frozen=True)
class Sample:
    """Measurements of one thing. The unit is "s", "B" (bytes), "B/s", or the name of what is counted."""

    values: Sequence[float]
    unit: str = "s"

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def rate(self, size: float) -> "Sample":
        """Turns the times taken over size bytes into speeds."""
        return Sample([size / seconds for seconds in self.values], "B/s")

    def __str__(self) -> str:
        text = quantity(self.median, self.unit)
        if len(self.values) < 2 or not self.median:
            return text
        return f"{text} ±{(max(self.values) - min(self.values)) / 2 / self.median:.0%}"


def digits(n: float) -> str:
    return f"{n:,.0f}" if n >= 99.5 else f"{n:.3g}"


def quantity(n: float, unit: str) -> str:
    if unit == "s":
        return f"{digits(n)} s" if n >= 1 else f"{digits(n * 1e3)} ms"
    if unit in ("B", "B/s"):
        return f"{digits(n / 1e9)} G{unit}" if n >= 1e9 else f"{digits(n / 1e6)} M{unit}"
    return f"{digits(n)} {unit}".strip()


class Report:
    """A Markdown table, printed as the block ends."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.rows: list[list[str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.rows:
            return
        header = ["Work", "icebergfs", "Against", "Its figure", "Ratio", "Target"]
        used = [i for i in range(len(header)) if any(row[i] for row in self.rows)]
        print(f"\n### {self.title}\n")
        for row in [header, ["---"] * len(header), *self.rows]:
            print("|", " | ".join(row[i].replace("|", r"\|") for i in used), "|", flush=True)

    def add(
        self,
        work: str,
        ours: Sample,
        peer: str = "",
        theirs: Sample | None = None,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """Adds a row. With a peer, at_least is a target for our speed, and at_most one for our cost, as a
        multiple of the peer's. With none, they bound our own figure, in its unit."""
        figure, ratio = ours.median, ""
        if theirs is not None:
            figure = ours.median / theirs.median
            if ours.unit == "s" and at_most is None:
                figure = 1 / figure
            as_speed = ours.unit == "B/s" or (ours.unit == "s" and at_most is None)
            ratio = f"{digits(figure)}x " + ("as fast" if as_speed else "as long" if ours.unit == "s" else "as much")
        target = ""
        for sign, bound in (("≥", at_least), ("≤", at_most)):
            if bound is not None:
                met = figure >= bound if sign == "≥" else figure <= bound
                spelled = f"{digits(bound)}x" if theirs else quantity(bound, ours.unit)
                target = f"{sign} {spelled}: {'met' if met else '**missed**'}"
        self.rows.append([work, str(ours), peer, str(theirs or ""), ratio, target])
        note("  ".join(self.rows[-1]))


def note(text: str) -> None:
    """Tells of progress, apart from the tables."""
    print(text, file=sys.stderr, flush=True)


def require(holds: object, problem: str) -> None:
    """Fails the suite: the time of a wrong answer is worth nothing."""
    if not holds:
        raise AssertionError(problem)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    cpu_seconds: float
    peak_memory: int  # in bytes; Linux gives no less than this process has used


def command(
    *words: Word, keep: bool = True, env: Mapping[str, str] | None = None, cwd: Path | None = None, exits: int = 0
) -> Finished:
    """Runs a program, which must end with that status. Unless keep is set, its output goes to /dev/null."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        stdout = output if keep else subprocess.DEVNULL
        start = time.perf_counter()
        process = subprocess.Popen(words, stdout=stdout, stderr=errors, env={**os.environ, **(env or {})}, cwd=cwd)
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.daemon = True
        watchdog.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        watchdog.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        require(
            process.returncode == exits,
            f"{words} ended with {process.returncode}: {errors.read()[-4000:].decode(errors='replace')}",
        )
        output.seek(0)
        return Finished(output.read().decode(), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def install(*sets: str) -> None:
    """Installs sets of tools that scripts/tools.sh knows."""
    subprocess.run([ROOT / "scripts" / "tools.sh", *sets], check=True)


@dataclass(frozen=True)
class Mount:
    path: Path
    pid: int
    log: Path

    def memory(self, peak: bool = False) -> int:
        """The resident bytes of the mount's process, now or at their highest."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(re.findall(rf"^{'VmHWM' if peak else 'VmRSS'}:\s*(\d+)", status, re.MULTILINE)[0])

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def stats(self) -> Any:
        return json.loads((self.path / ".icebergfs" / "stats.json").read_text())


@dataclass(frozen=True)
class Bench:
    quick: bool
    runs: int
    scratch: Path  # removed when the suite ends

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def race(self, *works: Callable[[], object]) -> list[Sample]:
        """Times each piece of work. They take turns, so that a busy spell slows all of them."""
        rounds = [[timed(work) for work in works] for _ in range(self.runs)]
        return [Sample(times) for times in zip(*rounds, strict=True)]

    def repeat(self, measure: Callable[[], float], unit: str = "s") -> Sample:
        """Gathers the figures of a function that measures for itself, such as one that needs a new mount."""
        return Sample([measure() for _ in range(self.runs)], unit)

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """Returns an input that is kept between runs, which make writes, once, at the path it is given."""
        path = TOOLS.resolve() / "bench" / name
        done = path.with_name(f"{name}.done")
        if not (done.exists() and path.exists()):
            note(f"writing {path}")
            done.unlink(missing_ok=True)
            shutil.rmtree(path, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            make(path)
            done.touch()
        return path

    @contextmanager
    def mount(
        self, source: Word, *flags: Word, env: Mapping[str, str] | None = None, binary: Word = BINARY
    ) -> Iterator[Mount]:
        """Mounts a source with a new process, and an empty cache unless flags name one."""
        home = Path(tempfile.mkdtemp(dir=self.scratch))
        path, log = home / "mount", home / "log"
        path.mkdir()
        words: list[Word] = [binary, "mount", "-f", source, path, "--cache", home / "cache", *flags]
        with log.open("w") as output:
            process = subprocess.Popen(words, stdout=output, stderr=output, env={**os.environ, **(env or {})})
        # Ending the process frees whoever hangs on its mount.
        watchdog = threading.Timer(2 * PATIENCE, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            while not os.path.ismount(path):
                require(process.poll() is None, f"mounting {source} failed: {log.read_text()}")
                time.sleep(0.005)
            yield Mount(path, process.pid, log)
        finally:
            process.terminate()
            process.wait()
            watchdog.cancel()
            if process.returncode != 0:
                note(f"the mount ended with {process.returncode}: {log.read_text()[-4000:]}")
                subprocess.run(["fusermount3", "-uzq", path], check=False)
            shutil.rmtree(home / "cache", ignore_errors=True)
