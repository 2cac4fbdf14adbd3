#!/usr/bin/env python3
"""Holds a mount of SET/warehouse to what the generator knows of each table's past. See README.md."""

import argparse
import errno
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

# What is asked, its true answer, and whether the metadata has lost enough for a refusal to be right.
Question = tuple[str, Callable[[], object], object, bool]


def snapshot_at(view: Path) -> str:
    return (view / "snapshot.txt").read_text().strip()


def start_of(changes: Path) -> str:
    return changes.resolve(strict=True).name.split("..")[0]


def count(view: Path) -> int:
    return int((view / "count.txt").read_text())


def questions(table: Path, past: dict[str, Any]) -> Iterator[Question]:
    kept = {path.name for path in (table / "snapshots").iterdir()}
    has_gaps = past["replaced"] or kept != past["before"].keys()
    for snapshot in kept:
        before = past["before"][snapshot]
        path = f"changes/{snapshot}^..{snapshot}"
        if before:
            yield path, partial(start_of, table / path), before, before not in kept or snapshot in past["replaced"]
    for millis, snapshot in past["log"]:
        path = f"as-of/{millis + 1}"
        yield path, partial(snapshot_at, table / path), snapshot, has_gaps
    current = snapshot_at(table / "current")
    yield "changes/latest", partial(start_of, table / "changes/latest"), past["before"][current], has_gaps
    if not past["replaced"]:
        line = [current]
        while past["before"][line[-1]]:
            line.append(past["before"][line[-1]])
        path = "changes/..current/by-commit/limit.0"
        yield path, partial(count, table / path), 0 if kept.issuperset(line) else "a refusal", not kept.issuperset(line)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with warehouse/ and expected/")
    parser.add_argument("mount", type=Path, help="where SET/warehouse is mounted")
    args = parser.parse_args()
    right = refused = wrong = 0
    for source in sorted((args.set / "expected").glob("*.past.json")):
        name = source.name.split(".")[0]
        for path, ask, want, may_refuse in questions(args.mount / "db" / name, json.loads(source.read_text())):
            try:
                got = ask()
            except OSError as error:
                if may_refuse and error.errno in (errno.ESTALE, errno.EINVAL, errno.ENOENT):
                    refused += 1
                    continue
                got = error
            if got == want:
                right += 1
            else:
                print(f"FAIL {name}/{path}: got {got}, want {want}")
                wrong += 1
    print(f"{right} passed, {refused} rightly refused, {wrong} failed")
    return 1 if wrong or not right else 0


if __name__ == "__main__":
    sys.exit(main())
