"""Writes a conformance set: tables by Spark and Iceberg Java, and what each view and predicate must give.

usage: make.py OUT SEED RANDOM_TABLES CLASSPATH [RECIPE...]
CLASSPATH holds iceberg-spark-runtime and the compiled Edits.java. Needs pyspark 4.1, pyarrow and PyIceberg.
The tables are written under CONFORMANCE_WAREHOUSE, which their metadata records, and then copied to OUT.
"""

import json
import os
import shutil
import sys
import traceback
from pathlib import Path

import recipes
from pyspark.sql import SparkSession
from table import WAREHOUSE, Table


def session(classpath: str) -> SparkSession:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.extraClassPath": classpath,
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": f"file:{WAREHOUSE}",
        "spark.sql.catalog.lake.cache-enabled": "false",
        # This cache keeps equality keys in the type they were first read as, which brings deleted rows back
        # once a key column has been widened.
        "spark.sql.iceberg.executor-cache.enabled": "false",
        "spark.sql.iceberg.vectorization.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
    }
    spark = SparkSession.builder.master("local[1]").config(map=dict(settings)).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


def main() -> None:
    out, seed, extra, classpath, only = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4], sys.argv[5:]
    (out / "expected").mkdir(parents=True, exist_ok=True)
    spark = session(classpath)
    todo = [(r.__name__, r) for r in recipes.NAMED] + [(f"random_{i}", recipes.random_history) for i in range(extra)]
    for name, recipe in todo:
        if only and name not in only:
            continue
        table = Table(spark, name, seed)
        shutil.rmtree(table.dir, ignore_errors=True)
        try:
            recipe(table)
            views = table.expectations(out / "expected")
        except Exception:
            print("FAILED", name, traceback.format_exc()[:1800], flush=True)
            continue
        (out / "expected" / f"{name}.jsonl").write_text(
            "".join(json.dumps(v, ensure_ascii=False) + "\n" for v in views)
        )
        if table.past.before:
            table.past.write(out / "expected" / f"{name}.past.json")
        shutil.rmtree(out / "warehouse/db" / name, ignore_errors=True)
        shutil.copytree(table.dir, out / "warehouse/db" / name, ignore=shutil.ignore_patterns("*.crc", "_SUCCESS"))
        print(name, len(views), "views", len(views[0]["files"]), "files", flush=True)


if __name__ == "__main__":
    main()
