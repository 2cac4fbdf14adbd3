"""The pages of `icebergfs browse` on large tables and a large lake, with every part filled in."""

import shutil
import subprocess
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import BINARY, Bench, Report, require
from inputs import shaped
from planners import java_table


@contextmanager
def browsing(source: Path) -> Iterator[Callable[[str, str], None]]:
    """Yields a function that fetches a page, which must hold that text."""
    opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    with subprocess.Popen([BINARY, "browse", "--no-open", source], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            home = "/".join(opener.open(server.stdout.readline().split()[-1]).url.split("/")[:4])

            def fetch(page: str, text: str) -> None:
                address = f"{home}/{page}{'&' if '?' in page else '?'}wait"
                require(text in opener.open(address).read().decode(), f"{page} lacks {text}")

            yield fetch
        finally:
            server.terminate()


def make_lake(table: Path, count: int, home: Path) -> None:
    for i in range(count):
        shutil.copytree(table, home / f"n{i % 20}" / f"t{i}")


def run(bench: Bench) -> None:
    million, files = java_table(bench)
    snapshots, tables = bench.size(60_000, 1000), bench.size(2000, 100)
    lake = bench.kept(f"lake-{tables}", partial(make_lake, shaped(bench, "snapshots", 3), tables))
    # These tables are metadata alone, so the preview of a page of rows is the error of a missing file.
    of_table = {"rows/": 'id="funnel"', "history/": 'id="timeline"', "upkeep/": 'id="storage"'}
    sources = {
        f"{files:,} files": (million, of_table),
        "500 columns": (shaped(bench, "columns", 500), of_table),
        f"{snapshots:,} snapshots": (shaped(bench, "snapshots", snapshots), of_table),
        f"{tables:,} tables": (lake, {"lake/": 'id="tables"', "lake/?search=c7&sort=size": 'id="tables"'}),
    }
    with Report("Pages, once warm") as report:
        for title, (source, pages) in sources.items():
            with browsing(source) as fetch:
                for page, text in pages.items():
                    fetch(page, text)
                    report.add(f"{title}: `{page}`", bench.race(partial(fetch, page, text))[0], at_most=1)
