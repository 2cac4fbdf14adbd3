"""Puts backups back at their tables' locations. Spark registers each, reads it and appends to it.

usage: spark_restores.py ICEBERGFS SET ROOT [TABLE/VIEW...]
With no view named, it takes every view of the conformance set. Spark sees the directory ROOT as /.
"""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import SparkSession

binary, tables, root, *chosen = sys.argv[1:]
settings = {
    "": "org.apache.iceberg.spark.SparkCatalog",
    ".type": "jdbc",
    ".uri": "jdbc:derby:memory:restored;create=true",
    ".warehouse": "file:/unused",
    ".cache-enabled": "false",
    ".hadoop.fs.file.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
    ".hadoop.fs.file.impl.disable.cache": "true",
    ".hadoop.fs.viewfs.overload.scheme.target.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    ".hadoop.fs.viewfs.mounttable.default.linkFallback": f"file://{root}",
}
settings = {f"spark.sql.catalog.restored{name}": value for name, value in settings.items()}
settings["spark.sql.extensions"] = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def icebergfs(*words):
    return subprocess.run([binary, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def bag(rows):
    return Counter(map(repr, rows.to_pylist()))


def restore(table, view, want):
    source = f"{tables}/warehouse/{table}"
    location = json.loads(icebergfs("cat", source, "metadata.json"))["location"]
    home = Path(root + location.removeprefix("file:"))
    icebergfs("cp", source, f"{view}/backup", home)
    spark.sql(f"CALL restored.system.register_table('db.t', '{location}/metadata/v1.metadata.json')").collect()
    got = spark.table("restored.db.t").toArrow()
    assert got.schema.names == want.schema.names and bag(got) == bag(want), f"{table}/{view} has other rows"

    # These rows include some that the backup's deletes name, which must not reach rows that come later.
    icebergfs("cp", source, f"{view}/raw/export.parquet", f"{root}/stored.parquet")
    stored = spark.read.parquet(f"{root}/stored.parquet")
    stored.coalesce(1).writeTo("restored.db.t").option("check-nullability", "false").append()
    assert bag(spark.table("restored.db.t").toArrow()) == bag(want) + bag(stored.toArrow()), f"{table}/{view}, appended"
    (newest,) = home.glob("metadata/0*.metadata.json")
    assert int(icebergfs("cat", newest, "count.txt")) == len(want) + stored.count(), f"{table}/{view}, read back"
    spark.sql("DROP TABLE restored.db.t")
    shutil.rmtree(home)


for answers in sorted(Path(tables, "expected").glob("*.jsonl")):
    for answer in map(json.loads, answers.read_text().splitlines()):
        name = f"{answers.stem}/{answer['view']}"
        if not chosen or any(name.startswith(start) for start in chosen):
            restore(answer["table"], answer["view"], pq.read_table(answers.with_name(answer["rows"])))
            print(name)
