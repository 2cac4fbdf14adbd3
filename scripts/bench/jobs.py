"""Jobs that nobody watches: verify, tables.tsv, follow and cp --split."""

import json
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import servers
from harness import BINARY, TOOLS, Bench, Report, Sample, Word, command, install, require, timed
from inputs import demo, writer
from planners import java_table, newest_metadata
from servers import BUCKET, KEY, REGION, SECRET

MEMORY = 256 << 20
BOUNDED = "--max-memory=256M"

# Each function imports its own peer, since Linux counts this process's memory in the peak of our commands.


def verify_missing(bench: Bench, report: Report) -> None:
    table, files = java_table(bench)
    run = command(BINARY, "verify", BOUNDED, table, exits=1)
    require(f"{files:,}" in run.output, f"not every file is called missing:\n{run.output}")
    report.add(f"`verify` of {files:,} missing files", Sample([run.seconds]))
    report.add("its peak memory, under `--max-memory 256M`", Sample([run.peak_memory], "B"), at_most=MEMORY)
    report.add("its report", Sample([run.output.count("\n")], "lines"), at_most=40)


def list_lake(bench: Bench, report: Report) -> None:
    from storage import client

    install("rest", "minio")
    count, database = bench.size(2000, 100), bench.scratch / "catalog.db"
    metadata = f"{BUCKET}/v1.metadata.json"
    with servers.minio(bench.scratch) as s3, servers.rest_catalog(database, s3) as near, servers.proxy(near, 30) as far:
        client(s3).create_dir(BUCKET)
        with client(s3).open_output_stream(metadata) as copy:
            copy.write(newest_metadata(demo(bench)).read_bytes())
        with closing(sqlite3.connect(database)) as db, db:
            columns = "catalog_name, table_namespace, table_name, metadata_location"
            rows = [(f"n{i % 20}", f"t{i}", f"s3://{metadata}") for i in range(count)]
            db.executemany(f"INSERT INTO iceberg_tables ({columns}) VALUES ('prod', ?, ?, ?)", rows)
        words: list[Word] = [BINARY, "cat", BOUNDED, "-p", f"uri={far.url}", "any:", "tables.tsv"]
        runs = [command(*words) for _ in range(3 + bench.runs)][3:]  # the first ones warm the JVM
        require(runs[0].output.count("\t5000000\t") == count, f"tables are missing:\n{runs[0].output[:500]}")

        def loop() -> None:
            names = [name for namespace in catalog.list_namespaces() for name in catalog.list_tables(namespace)]
            require(sum(bool(catalog.load_table(name).current_snapshot()) for name in names) == count, "PyIceberg")

        from pyiceberg.catalog import load_catalog

        catalog = load_catalog("bench", uri=far.url)
        ours, theirs = Sample([run.seconds for run in runs]), Sample([timed(loop)])
    report.add(f"`tables.tsv` of {count:,} tables, REST at 30 ms", ours, "a PyIceberg loop", theirs, at_least=10)
    report.add("its peak memory", Sample([max(run.peak_memory for run in runs)], "B"), at_most=MEMORY)


def follow(bench: Bench, report: Report) -> None:
    import pyarrow as pa
    from pyiceberg.catalog.sql import SqlCatalog

    commits, refresh, uri = bench.size(1000, 100), 0.02, f"sqlite:///{bench.scratch}/followed.db"
    catalog = SqlCatalog("bench", uri=uri, warehouse=f"file://{bench.scratch}")
    catalog.create_namespace("db")
    merging = {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "20"}
    table = catalog.create_table("db.t", pa.schema([("id", pa.int64())]), properties=merging)
    words: list[Word] = [BINARY, "follow", "-p", f"uri={uri}", "bench:db.t", f"--refresh={refresh}s", "--from="]
    delays, memory = [], []
    with subprocess.Popen(words, stdout=subprocess.PIPE) as follower:
        try:
            assert follower.stdout
            for i in range(commits):
                table.append(pa.table({"id": [i]}))
                start = time.perf_counter()
                require(json.loads(follower.stdout.readline())["id"] == i, "another row came")
                delays.append(time.perf_counter() - start)
                status = Path(f"/proc/{follower.pid}/status").read_text()
                memory.append(1024 * int(re.findall(r"VmRSS:\s*(\d+)", status)[0]))
        finally:
            follower.terminate()
    report.add(
        f"`follow`: the latest of {commits:,} commits, beyond `--refresh`", Sample([max(delays) - refresh]), at_most=1
    )
    early, late = (Sample([max(part)], "B") for part in (memory[: commits // 2], memory[commits // 2 :]))
    report.add("its peak memory in the second half", late, "in the first", early, at_most=1.25)


def split(bench: Bench, report: Report) -> None:
    def copy(ending: str, *flags: str) -> float:
        shutil.rmtree(bench.scratch / "copy", ignore_errors=True)
        return command(
            BINARY, "cp", *flags, demo(bench), f"where.region.eq.eu/{ending}", bench.scratch / "copy"
        ).seconds

    for ending in "csv", "csv.gz", "parquet":
        rounds = [(copy(ending, "--split=4M"), copy(ending)) for _ in range(bench.runs)]
        packed, plain = map(Sample, zip(*rounds, strict=True))
        report.add(f"`cp --split 4M` of `{ending}/`", packed, "unsplit", plain, at_most=1.3)


def verify_deep(bench: Bench, report: Report) -> None:
    import pyarrow.parquet as pq

    table = demo(bench)
    files = list(table.glob("data/**/*.parquet"))
    ours, theirs = bench.race(
        lambda: command(BINARY, "verify", "--deep", table),
        lambda: [pq.ParquetFile(file, page_checksum_verification=True).read().num_rows for file in files],
    )
    report.add("`verify --deep` of the demo", ours, "pyarrow, reading the same files", theirs, at_least=1)


def find_orphans_by_spark(bench: Bench, endpoint: str, metadata: str) -> float:
    from pyspark.sql import SparkSession

    jars = [*TOOLS.glob("jars/iceberg-spark-*"), *TOOLS.glob("rest/*aws-bundle*"), *TOOLS.glob("rest/sqlite-jdbc*")]
    catalog = {"type": "jdbc", "uri": f"jdbc:sqlite:{bench.scratch}/spark.db", "warehouse": f"s3://{BUCKET}"}
    catalog |= {"io-impl": "org.apache.iceberg.aws.s3.S3FileIO", "client.region": REGION, "s3.endpoint": endpoint}
    catalog |= {"s3.access-key-id": KEY, "s3.secret-access-key": SECRET, "s3.path-style-access": "true"}
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder.config("spark.driver.extraClassPath", ":".join(map(str, jars))).config("spark.driver.memory", "2g")
    builder.config("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
    builder.config("spark.ui.showConsoleProgress", "false")
    for name, value in catalog.items():
        builder.config(f"spark.sql.catalog.lake.{name}", value)
    with builder.getOrCreate() as spark:
        spark.sql(f"CALL lake.system.register_table('db.t', '{metadata}')")
        call = "CALL lake.system.remove_orphan_files(table => 'db.t', dry_run => true, prefix_listing => true)"
        return timed(lambda: spark.sql(call).collect())


def verify_remote(bench: Bench, report: Report) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from storage import client, flags

    install("minio", "spark", "rest")
    count, location = bench.size(100_000, 3000), f"s3://{BUCKET}/crumbs"
    home = bench.kept(f"minio-crumbs-{count}", Path.mkdir)
    with servers.minio(home) as near, servers.proxy(near, 30) as far:
        bucket = client(near)

        def upload(table: Path) -> None:
            def put(file: Path) -> None:
                with bucket.open_output_stream(f"{BUCKET}/crumbs/{file.relative_to(table)}") as copy:
                    copy.write(file.read_bytes())

            command(writer(), "crumbs", str(count), table, env={"LOCATION": location})
            bucket.create_dir(BUCKET)
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(put, table.glob("*/*")))

        metadata = newest_metadata(bench.kept(f"crumbs-{count}", upload)).name
        ours = Sample([command(BINARY, "verify", *flags(far.url), location).seconds for _ in range(bench.runs)])
        requests = Sample([far.counts()[0] / bench.runs / count * 1000], "requests")
        theirs = Sample([find_orphans_by_spark(bench, far.url, f"{location}/metadata/{metadata}")])
    report.add(
        f"`verify` of {count:,} files on MinIO at 30 ms", ours, "Spark's `remove_orphan_files`", theirs, at_least=1
    )
    report.add("its requests for each thousand files", requests, at_most=5)


def run(bench: Bench) -> None:
    with Report("Jobs") as report:
        for measure in verify_missing, list_lake, follow, split, verify_deep, verify_remote:
            measure(bench, report)
