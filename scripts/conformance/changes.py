#!/usr/bin/env python3
"""Holds changes/ of a mount of SET/warehouse against the difference of Spark's rows. See README.md."""

import argparse
import errno
import itertools
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from check import View, plain, read_file, require

Bag = Counter[tuple[object, str]]


@dataclass
class Side:
    """One snapshot under one schema, and Spark's rows of it."""

    snapshot: str
    schema: str
    view: View
    rows: pa.Table


def unordered(value: object) -> object:
    """pyarrow gives a map as a list of pairs, whose order means nothing."""
    if isinstance(value, dict):
        return {name: unordered(v) for name, v in value.items()}
    if isinstance(value, list):
        return sorted(value, key=repr) if value and isinstance(value[0], tuple) else [unordered(v) for v in value]
    return value


def bag(rows: list[dict[str, object]]) -> Bag:
    return Counter((row.get("id"), repr(plain(unordered(row)))) for row in rows)


def check(changes: Path, before: Bag, after: Bag) -> None:
    deleted, inserted = before - after, after - before

    def read(at: Path) -> list[tuple[str, dict[str, object]]]:
        got = [(row.pop("_change_type"), row) for row in read_file(at / "export.parquet").to_pylist()]
        require(bag([row for kind, row in got if kind in ("DELETE", "UPDATE_BEFORE")]) == deleted, "other deleted rows")
        require(bag([row for kind, row in got if kind in ("INSERT", "UPDATE_AFTER")]) == inserted, "other new rows")
        return got

    read(changes)
    old, new = ([key for key, _ in side.elements()] for side in (deleted, inserted))
    if None in old + new or len(set(old)) < len(old) or len(set(new)) < len(new) or not old + new:
        return  # id is no key here
    got = read(changes / "key.id")
    pairs = [(a["id"], b["id"], then) for (kind, a), (then, b) in itertools.pairwise(got) if kind == "UPDATE_BEFORE"]
    require(Counter(pairs) == Counter((key, key, "UPDATE_AFTER") for key in set(old) & set(new)), "other updates")


def is_refused(view: Path) -> bool:
    try:
        (view / "export.parquet").stat()
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return True
    return False


def ranges(table: Path, sides: list[Side], most: int) -> Iterator[tuple[Path, Bag, Bag]]:
    def rows_at(path: Path) -> Bag:
        return bag(read_file(path / "export.parquet").to_pylist())

    pairs = list(itertools.permutations(sides, 2))
    for a, b in pairs[:: -(-len(pairs) // most) or 1]:
        if int(a.schema) > int(b.schema):
            continue  # newer values need not fit an older schema
        changes = table / "changes" / f"{a.snapshot}..{b.snapshot}@{b.schema}"
        # Spark gave a's rows under a's own schema. Under b's they are our own, which check.py holds to Spark's.
        old, new = (table / "snapshots" / f"{side.snapshot}@{b.schema}" for side in (a, b))
        if a.schema != b.schema and is_refused(old):
            # The table was replaced, and a column has another type.
            require(is_refused(changes), f"{changes} compares rows that cannot be read")
            continue
        yield changes, bag(a.rows.to_pylist()) if a.schema == b.schema else rows_at(old), bag(b.rows.to_pylist())
        for case in [case for case in b.view["cases"] if 0 < case["count"] < len(b.rows)][:1]:
            where = f"where={case['where']}"
            yield changes / where, rows_at(old / where), rows_at(new / where)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with warehouse/ and expected/")
    parser.add_argument("mount", type=Path, help="where SET/warehouse is mounted")
    parser.add_argument("--pairs", type=int, default=1000, help="the most pairs of snapshots to try in a table")
    args = parser.parse_args()
    passed = failed = 0
    for source in sorted((args.set / "expected").glob("*.jsonl")):
        sides = {}
        for view in map(json.loads, source.read_text("utf-8").splitlines()):
            table = args.mount / view["table"]
            snapshot = (table / view["view"] / "snapshot.txt").read_text().strip()
            schema = (table / view["view"] / "schema.txt").read_text("utf-8").split()[1]
            if snapshot:
                sides[snapshot, schema] = Side(snapshot, schema, view, pq.read_table(source.parent / view["rows"]))
        for changes, before, after in ranges(table, list(sides.values()), args.pairs):
            try:
                check(changes, before, after)
                passed += 1
            except (AssertionError, OSError) as error:
                print(f"FAIL {changes.relative_to(args.mount)}: {error}")
                failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
