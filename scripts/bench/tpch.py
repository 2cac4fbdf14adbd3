"""TPC-H through a mount, beside DuckDB's own `iceberg_scan` of the same tables.

Spark writes the tables and tags them `loaded`. It then deletes 1% of the orders with their lines, and renames a column.
"""

import functools
import json
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow.parquet as pq
from harness import TOOLS, Bench, Report, Sample, command, install, require, timed
from planners import DUCKDB_EXTENSIONS, newest_metadata
from pyiceberg.table import StaticTable
from pyspark.sql import SparkSession

TABLES = ["region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"]
LOADED, DELETED = "tags/loaded", "current"

# What a person types before any benchmark query, for DuckDB and for Polars.
GLANCES: dict[str, tuple[str, Callable[[pl.LazyFrame], pl.LazyFrame]]] = {
    "one order by its key": (
        "SELECT * FROM lineitem WHERE l_orderkey = 300001 ORDER BY l_linenumber",
        lambda lines: lines.filter(l_orderkey=300001).sort("l_linenumber"),
    ),
    "one day's sum": (
        "SELECT sum(l_extendedprice) FROM lineitem WHERE l_shipdate = DATE '1995-06-17'",
        lambda lines: lines.filter(l_shipdate=date(1995, 6, 17)).select(pl.sum("l_extendedprice")),
    ),
    "`limit 5`": (
        "SELECT l_orderkey > 0 FROM (SELECT * FROM lineitem LIMIT 5) t WHERE t IS NOT NULL",
        lambda lines: lines.head(5).select(pl.all_horizontal(pl.all().is_not_null())),
    ),
}

Q4_COLUMNS = {
    "orders": {"o_orderkey", "o_orderdate", "o_orderpriority"},
    "lineitem": {"l_orderkey", "l_commitdate", "l_receiptdate"},
}


def packages(bench: Bench) -> Path:
    wanted = [*DUCKDB_EXTENSIONS, "duckdb-extension-tpch==1.5.5", "tpchgen-cli==4.0.0"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", *wanted]
    return bench.kept("tpch-packages", lambda path: command(*pip, "--target", path))


def write(bench: Bench, home: Path, scale: float) -> None:
    install("spark")
    source = bench.scratch / "source"
    command(packages(bench) / "bin" / "tpchgen-cli", "parquet", "-s", str(scale), f"--output-dir={source}")
    settings: dict[str, Any] = {
        "spark.driver.extraClassPath": str(next(TOOLS.glob("jars/iceberg-spark-runtime-*.jar"))),
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": f"file:{home}",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    for name in TABLES:
        layout = "PARTITIONED BY (years(l_shipdate))" if name == "lineitem" else ""
        spark.sql(f"""CREATE TABLE lake.db.{name} USING iceberg {layout}
            TBLPROPERTIES ('write.delete.mode'='merge-on-read', 'write.parquet.row-group-size-bytes'='4194304')
            AS SELECT * FROM parquet.`{source}/{name}.parquet`""")
        spark.sql(f"ALTER TABLE lake.db.{name} CREATE TAG loaded")
    for name, key in ("orders", "o_orderkey"), ("lineitem", "l_orderkey"):
        spark.sql(f"DELETE FROM lake.db.{name} WHERE pmod(xxhash64({key}), 100) = 7")
    spark.sql("ALTER TABLE lake.db.customer RENAME COLUMN c_comment TO c_note")
    spark.stop()


def same(ours: list[Any], theirs: list[Any]) -> bool:
    def equal(a: object, b: object) -> bool:
        return math.isclose(a, b) if isinstance(a, float) and isinstance(b, float) else a == b

    return len(ours) == len(theirs) and all(all(map(equal, a, b)) for a, b in zip(ours, theirs, strict=True))


Answer = tuple[list[Any], float]  # rows, and the seconds that they took


@dataclass(frozen=True)
class Lake:
    bench: Bench
    home: Path

    def connect(self) -> duckdb.DuckDBPyConnection:
        db = duckdb.connect(config={"autoinstall_known_extensions": False})
        for name in ("avro", "iceberg", "tpch"):
            db.load_extension(str(next(packages(self.bench).rglob(f"{name}.duckdb_extension"))))
        return db

    def by_duckdb(self, sql: str, state: str, mount: Path | None) -> Answer:
        """Runs a query in a new database. Its time includes binding the tables that it names."""

        def source(name: str) -> str:
            if mount:
                return f"'{mount}/{name}/{state}/*.parquet'"
            metadata = newest_metadata(self.home / name)
            loaded = json.loads(metadata.read_text())["refs"]["loaded"]["snapshot-id"]
            return f"iceberg_scan('{metadata}'{f', snapshot_from_id = {loaded}' * (state == LOADED)})"

        named = [name for name in TABLES if name in sql.replace(",", " ").split()]
        views = "".join(f"CREATE VIEW {name} AS FROM {source(name)};" for name in named)
        sql = sql.replace("c_comment", "c_note") if state == DELETED else sql
        rows: list[Any] = []
        with self.connect() as db:
            return rows, timed(lambda: rows.extend(db.execute(views + sql).fetchall()))

    def by_polars(self, query: Callable[[pl.LazyFrame], pl.LazyFrame], mount: Path | None) -> Answer:
        def lines() -> pl.LazyFrame:
            if mount:
                return pl.scan_parquet(f"{mount}/lineitem/{DELETED}/*.parquet")
            return pl.scan_iceberg(StaticTable.from_metadata(str(newest_metadata(self.home / "lineitem"))))

        rows: list[Any] = []
        return rows, timed(lambda: rows.extend(query(lines()).collect().rows()))

    def race(self, *asks: Callable[[Path | None], Answer]) -> list[Sample]:
        """Returns what the questions take together: by the engine alone, each on a new mount, and there again."""

        def once(ask: Callable[[Path | None], Answer]) -> list[float]:
            with self.bench.mount(self.home, "--cache=") as mount:
                answers = [ask(None), ask(mount.path), ask(mount.path)]
            require(all(same(rows, answers[0][0]) for rows, _ in answers), f"the answers differ: {ask}")
            return [seconds for _, seconds in answers]

        runs = [map(sum, zip(*map(once, asks), strict=True)) for _ in range(self.bench.runs)]
        return [Sample(times) for times in zip(*runs, strict=True)]

    def waste(self, q4: str) -> tuple[Sample, Sample]:
        """Returns the bytes that Q4 has built, and those of the chunks of its columns."""
        with self.bench.mount(self.home, "--cache=") as mount:
            self.by_duckdb(q4, DELETED, mount.path)
            built, asked = mount.stats()["cache_built_memory_bytes"], 0
            for name, columns in Q4_COLUMNS.items():
                for footer in map(pq.read_metadata, (mount.path / name / DELETED).iterdir()):
                    for group in map(footer.row_group, range(footer.num_row_groups)):
                        chunks = map(group.column, range(group.num_columns))
                        asked += sum(c.total_compressed_size for c in chunks if c.path_in_schema in columns)
        return Sample([built], "B"), Sample([asked], "B")


def scale_of(bench: Bench) -> float:
    return 0.1 if bench.quick else 1


def tables(bench: Bench) -> Path:
    return bench.kept(f"tpch-{scale_of(bench)}", lambda path: write(bench, path, scale_of(bench))) / "db"


def run(bench: Bench) -> None:
    lake, peer = Lake(bench, tables(bench)), "DuckDB `iceberg_scan`"
    queries = [sql for (sql,) in lake.connect().sql("SELECT query FROM tpch_queries() ORDER BY query_nr").fetchall()]
    with Report(f"TPC-H at scale factor {scale_of(bench)}") as report:
        for state, title, target in (DELETED, "with deletes", 2), (LOADED, "with no deletes", 1.1):
            theirs, cold, again = lake.race(*(functools.partial(lake.by_duckdb, sql, state) for sql in queries))
            report.add(f"the 22 queries {title}, each on a new mount", cold, peer, theirs, at_most=target)
            report.add("the same again", again, peer, theirs, at_most=1.1)
        built, asked = lake.waste(queries[3])
        report.add("bytes built for Q4", built, "the chunks of its columns", asked, at_most=1.2)
        for title, (sql, frame) in GLANCES.items():
            theirs, cold, _ = lake.race(functools.partial(lake.by_duckdb, sql, DELETED))
            report.add(f"DuckDB: {title}", cold, peer, theirs, at_most=3)
            theirs, cold, _ = lake.race(functools.partial(lake.by_polars, frame))
            report.add(f"Polars: {title}", cold, "Polars `scan_iceberg`", theirs, at_most=3)
