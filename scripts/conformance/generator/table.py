"""A table that Spark writes, with random rows, and the answers that its views must give."""

import datetime as dt
import json
import math
import os
import random
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from past import Past
from predicates import Row, random_predicate, value_at
from pyspark.sql.pandas.types import to_arrow_schema

WAREHOUSE = os.environ.get("CONFORMANCE_WAREHOUSE", f"{tempfile.gettempdir()}/conformance-warehouse")
WORDS = [
    "",
    "a+b",
    "a/b",
    "a:b c",
    "ab",
    "apac",
    "eu",
    "it's",
    'say "hi", ok',
    "us",
    "very-long-common-prefix-a",
    "very-long-common-prefix-b",
    "zürich",
    "東京",
    "😀 smile",
]


class Table:
    def __init__(self, spark: Any, name: str, seed: str) -> None:
        self.spark, self.name, self.rng = spark, name, random.Random(f"{seed}/{name}")
        self.full, self.dir = f"lake.db.{name}", f"{WAREHOUSE}/db/{name}"
        self.next_id, self.epoch = 0, "2026-08-25"
        self.centres: dict[str, tuple[int, float, bool]] = {}
        self.edits = spark._jvm.Edits
        self.past = Past(self.dir)

    def sql(self, text: str) -> Any:
        return self.spark.sql(text.replace("{t}", self.full))

    def java(self) -> Any:
        table = self.spark._jvm.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(
            self.spark._jsparkSession, self.full
        )
        table.refresh()
        return table

    def create(self, columns: str, partitions: str = "", props: dict[str, str] | None = None) -> None:
        props = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "2"} | (
            props or {}
        )
        by = f"PARTITIONED BY ({partitions})" if partitions else ""
        self.sql(f"CREATE OR REPLACE TABLE {{t}} ({columns}) USING iceberg {by} TBLPROPERTIES ({self.pairs(props)})")

    @staticmethod
    def pairs(props: dict[str, str]) -> str:
        return ", ".join(f"'{k}'='{v}'" for k, v in props.items())

    def set(self, props: dict[str, str]) -> None:
        self.alter(f"SET TBLPROPERTIES ({self.pairs(props)})")

    def alter(self, change: str) -> None:
        self.sql("ALTER TABLE {t} " + change)

    def call(self, procedure: str, args: str = "") -> None:
        self.sql(f"CALL lake.system.{procedure}(table => 'db.{self.name}'{', ' + args if args else ''})").collect()

    def snapshot(self) -> Any:
        return self.java().currentSnapshot().snapshotId()

    def value(self, kind: pa.DataType, path: str) -> Any:
        """Values cluster around a centre that each commit draws anew, so that bounds can prune."""
        rng = self.rng
        c, nulls, nans = self.centres.setdefault(
            path, (rng.randint(-4, 4), rng.choice([0] * 8 + [0.1] * 3 + [1]), rng.random() < 0.3)
        )
        if rng.random() < nulls:
            return None
        start = dt.datetime.fromisoformat(self.epoch)
        if pa.types.is_struct(kind):
            return {f.name: self.value(f.type, f"{path}.{f.name}") for f in kind}
        if pa.types.is_map(kind):
            return [(f"k{i}", self.value(kind.item_type, path + ".v")) for i in range(rng.randint(0, 2))]
        if pa.types.is_list(kind):
            return [self.value(kind.value_type, path + ".e") for _ in range(rng.randint(0, 3))]
        if pa.types.is_boolean(kind):
            return rng.random() < (c + 2) / 4
        if pa.types.is_integer(kind):
            return c * 60 + rng.randint(-40, 40) + (2**33 if kind == pa.int64() and c == 4 else 0)
        if pa.types.is_floating(kind):
            return (
                math.nan
                if nans and rng.random() < 0.05
                else -0.0
                if c == 0 and rng.random() < 0.1
                else c * 10 + rng.randint(-24, 24) / 4
            )
        if pa.types.is_decimal(kind):
            return (Decimal(c * 5000 + rng.randint(-3000, 3000)) / 100).quantize(Decimal(1).scaleb(-kind.scale))
        if pa.types.is_date(kind):
            return start.date() + dt.timedelta(days=c * 12 + rng.randint(-1, 1))
        if pa.types.is_timestamp(kind):
            nudge = rng.choice(
                [0, -1, rng.randint(-7_000_000_000, 7_000_000_000), rng.randint(-7_000_000_000, 7_000_000_000)]
            )
            return (start + dt.timedelta(hours=c * 12, microseconds=nudge)).replace(tzinfo=dt.UTC if kind.tz else None)
        word = WORDS[min(max(round((c + 4) * 1.75) + rng.randint(-1, 1), 0), len(WORDS) - 1)]
        return word.encode() + b"\xff\x00" if pa.types.is_binary(kind) else word

    def frame(self, rows: int, first_id: int) -> Any:
        schema = self.spark.table(self.full).schema
        arrow = to_arrow_schema(schema)
        data = [
            {f.name: first_id + i if f.name == "id" else self.value(f.type, f.name) for f in arrow} for i in range(rows)
        ]
        return self.spark.createDataFrame(pa.Table.from_pylist(data, arrow), schema).coalesce(1)

    def insert(
        self, rows: int = 100, times: int = 1, branch: str | None = None, again: bool = False, reuse_ids: bool = False
    ) -> None:
        for _ in range(times):
            self.centres = self.centres if again else {}
            self.frame(rows, 0 if reuse_ids else self.next_id).writeTo(
                self.full + (f".branch_{branch}" if branch else "")
            ).append()
            self.next_id += 0 if reuse_ids else rows

    def some_rows(self) -> tuple[int, int, int]:
        start = self.rng.randrange(self.next_id // 2)
        return start, start + self.next_id // 2, self.rng.choice([3, 5, 7, 11])

    def some_ids(self, remainder: int) -> str:
        start, end, step = self.some_rows()
        return f"id >= {start} AND id < {end} AND id % {step} = {remainder}"

    def delete(self) -> None:
        self.sql("DELETE FROM {t} WHERE " + self.some_ids(0))

    def update(self, column: str) -> None:
        self.sql(f"UPDATE {{t}} SET {column} = {column} + 1000 WHERE " + self.some_ids(1))

    def equality(self, keys: str, everywhere: bool = False, whole_row: bool = False) -> None:
        self.edits.equalityDelete(self.java(), *self.some_rows(), keys, everywhere, whole_row)

    def roll_back(self) -> None:
        table = self.java()
        parent = table.currentSnapshot().parentId()
        if parent and table.snapshot(parent):
            self.call("rollback_to_snapshot", f"snapshot_id => {parent}")

    def expire_by_pyiceberg(self) -> None:
        old = self.past.expirable()
        if old:
            self.past.expire(self.rng.sample(old, self.rng.randint(1, len(old))))

    def add_with_default(self, name: str, value: str) -> None:
        self.edits.addWithDefault(self.java(), name, value)

    def import_hive(self, column: str) -> None:
        self.centres = {column: (0, 0, False)}
        self.frame(300, 0).write.partitionBy(column).parquet(f"{self.dir}/hive")
        self.next_id = 300
        self.call("add_files", f"source_table => '`parquet`.`{self.dir}/hive`'")

    def views(self) -> Iterator[tuple[str, str, str, int]]:
        """Yields (path in the mount, Spark relation, ref, snapshot id)."""
        yield "current", self.full, "", 0
        for ref in self.sql(
            "SELECT name, type, snapshot_id FROM {t}.refs WHERE name != 'main' ORDER BY name"
        ).collect():
            if ref.type == "TAG":
                yield f"tags/{ref.name}", f"{self.full} VERSION AS OF {ref.snapshot_id}", ref.name, 0
            else:
                yield f"branches/{ref.name}", f"{self.full}.branch_{ref.name}", ref.name, 0
        log = self.sql("SELECT unix_millis(made_current_at) ms, snapshot_id id FROM {t}.history ORDER BY 1").collect()
        for entry in self.rng.sample(log, min(1, len(log))):
            yield f"snapshots/{entry.id}", f"{self.full} VERSION AS OF {entry.id}", "", entry.id
        for entry in log[-2:-1]:
            # Where the log may have a hole, Spark's answer for a time after an entry is a guess.
            has_holes = len(log) < len(self.past.log)
            when = (
                dt.datetime.fromtimestamp((entry.ms + (not has_holes)) / 1000, dt.UTC)
                .isoformat(timespec="milliseconds")
                .replace("+00:00", "Z")
            )
            yield f"as-of/{when}", f"{self.full} VERSION AS OF {entry.id}", "", entry.id

    def inside(self, uri: str) -> str:
        return uri.split(f"/db/{self.name}/", 1)[1]

    def planned(self, table: Any, ref: str, snapshot: int, expression: str) -> list[str]:
        return [self.inside(u) for u in self.edits.plan(table, ref, snapshot, expression).split("\n") if u]

    def expectations(self, out: Path) -> list[dict[str, Any]]:
        views: list[dict[str, Any]] = []
        for n, (path, relation, ref, snapshot) in enumerate(self.views()):
            data = self.sql(f"SELECT *, _file FROM {relation} ORDER BY id").toArrow()
            rows, data = data.to_pylist(), data.drop_columns("_file")
            pq.write_table(data, out / f"{self.name}.{n}.parquet", compression="zstd")
            table = self.java()
            assert data.column_names == self.edits.columns(table, ref, snapshot).split("\n"), (
                "Spark and Java disagree on the schema"
            )

            planned = partial(self.planned, table, ref, snapshot)

            files = sorted(planned(""))
            index = {f: i for i, f in enumerate(files)}
            columns, cases = literals(data.schema, rows), {}
            for _ in range(0 if not rows else 40 if n == 0 else 8):
                p = random_predicate(self.rng, columns)
                if len(p.text.encode()) > 240:
                    continue
                hits = [r for r in rows if p.holds(r)]
                try:
                    java = sorted(index[f] for f in planned(json.dumps(p.json)))
                except Exception as error:
                    print("  Java cannot plan", self.name, path, p.text, str(error).split("\n")[1][:120])
                    continue
                cases[p.text] = {
                    "where": p.text,
                    "iceberg": p.json,
                    "count": len(hits),
                    "id_sum": sum(r["id"] for r in hits),
                    "needed": sorted({index[self.inside(r["_file"])] for r in hits}),
                    "java": java,
                }
            views.append(
                {
                    "table": f"db/{self.name}",
                    "view": path,
                    "snapshot": snapshot,
                    "rows": f"{self.name}.{n}.parquet",
                    "files": files,
                    "cases": list(cases.values()),
                }
            )
        return views


def literals(fields: Any, rows: list[Row], prefix: tuple[str, ...] = ()) -> dict[tuple[str, ...], list[Any]]:
    found: dict[tuple[str, ...], list[Any]] = {}
    for f in fields:
        path = (*prefix, f.name)
        if pa.types.is_struct(f.type):
            found |= literals(f.type, rows, path)
        elif not pa.types.is_nested(f.type) and not pa.types.is_binary(f.type):
            found[path] = [v for r in rows if (v := value_at(r, path)) is not None and v == v]
    return found
