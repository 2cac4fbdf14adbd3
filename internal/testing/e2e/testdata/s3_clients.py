"""Reads through the S3 endpoint of AWS_ENDPOINT_URL with one client.

s3_clients.py CLIENT TOOLS SET     SET's tables are under db/, and live/ is being committed to
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from collections import Counter
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

CLIENT, TOOLS, SET = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
LIVE_ROWS = 3 * 20_000


def copied(copy, key):
    """Has a client copy a prefix or a file, and reads the copy."""
    with tempfile.TemporaryDirectory() as scratch:
        copy(key, Path(scratch))
        return pq.read_table(scratch)


def with_boto3():
    import boto3
    from botocore.config import Config

    s3 = boto3.client("s3", config=Config(signature_version="s3v4"))
    url = s3.generate_presigned_url(
        "get_object", {"Bucket": "iceberg", "Key": "db/sales/where=id<0 or id>=0/count.txt"}
    )
    assert urllib.request.urlopen(url).read() == b"500\n"

    def copy(prefix, dest):
        for page in s3.get_paginator("list_objects").paginate(Bucket="iceberg", Prefix=prefix, MaxKeys=2):
            for listed in page["Contents"]:
                path = dest / (listed["Key"].removeprefix(prefix) or "whole.parquet")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(s3.get_object(Bucket="iceberg", Key=listed["Key"])["Body"].read())
                assert path.stat().st_size == listed["Size"]

    return lambda key: copied(copy, key)


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        raise OSError(done.stderr)


def keeps_its_copy(sync):
    """A sync from a wrong path must fail with the reason, and delete nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(scratch, "kept")
        kept.touch()
        with pytest.raises(OSError, match="cannot be listed"):
            sync("iceberg/db/sales/tags/gone/parquet/", scratch)
        assert kept.exists()


def with_aws():
    keeps_its_copy(lambda path, dest: run(TOOLS / "venv/bin/aws", "s3", "sync", "--delete", f"s3://{path}", dest))

    def copy(key, dest):
        run(TOOLS / "venv/bin/aws", "s3", "sync" if key.endswith("/") else "cp", f"s3://iceberg/{key}", f"{dest}/")

    return lambda key: copied(copy, key)


def with_rclone():
    remote = {"TYPE": "s3", "PROVIDER": "Other", "ENV_AUTH": "true", "ENDPOINT": ENDPOINT}
    os.environ.update({f"RCLONE_CONFIG_LAKE_{name}": value for name, value in remote.items()}, RCLONE_CONFIG=os.devnull)
    os.environ.pop("AWS_CA_BUNDLE", None)  # with which rclone refuses to start
    keeps_its_copy(lambda path, dest: run(TOOLS / "bin/rclone", "sync", "--retries=1", f"lake:{path}", dest))

    def copy(key, dest):
        run(TOOLS / "bin/rclone", "copy", "--fast-list", "--retries=1", f"lake:iceberg/{key}", dest)

    return lambda key: copied(copy, key)


def glob(key):
    return f"s3://iceberg/{key}" + ("**/*.parquet" if "/by." in key else "*.parquet" if key.endswith("/") else "")


def with_duckdb():
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.load_extension(str(next(TOOLS.rglob("httpfs.duckdb_extension"))))
    db.execute(
        f"CREATE SECRET (TYPE s3, ENDPOINT '{ENDPOINT.removeprefix('http://')}', URL_STYLE 'path', USE_SSL false, "
        f"KEY_ID '{os.environ['AWS_ACCESS_KEY_ID']}', SECRET '{os.environ['AWS_SECRET_ACCESS_KEY']}')"
    )
    return lambda key: db.sql(f"FROM '{glob(key)}'").to_arrow_table()


def with_polars():
    import polars as pl

    return lambda key: pl.read_parquet(glob(key), hive_partitioning="/by." in key).to_arrow()


def with_pyarrow():
    import pandas as pd
    import pyarrow.fs

    s3 = pyarrow.fs.S3FileSystem(endpoint_override=ENDPOINT, request_timeout=600)
    assert len(pd.read_parquet("iceberg/db/sales/current", filesystem=s3)) == 500
    assert s3.open_input_stream("iceberg/db/sales/rows.csv").read().count(b"\n") > 500
    return lambda key: pq.read_table(f"iceberg/{key}", filesystem=s3)


def with_dask():
    sys.path.insert(0, str(TOOLS.parent / "fsspec"))
    import dask.dataframe as dd
    import pyarrow as pa
    import s3fs

    def read(key):
        s3 = s3fs.S3FileSystem(skip_instance_cache=True)
        fields = pa.schema((name, pa.string()) for name in re.findall(r"/by\.(\w+)", key))  # a NULL folder has no type
        hive = {"partitioning": {"flavor": "hive", "schema": fields}}
        # One star for each level, so that it lists a folder at a time.
        frame = dd.read_parquet(glob(key).replace("**", "*"), filesystem=s3, dataset=hive, dtype_backend="pyarrow")
        return pa.Table.from_pandas(frame.compute(scheduler="sync"), preserve_index=False)

    return read


def bag(table, columns):
    """Values as text, since a Hive folder gives its column no type."""
    return Counter(str([str(value) for value in row.values()]) for row in table.select(columns).to_pylist())


def conformance(read):
    def view(table, index=0):
        found = json.loads((SET / "expected" / f"{table}.jsonl").read_text().splitlines()[index])
        return found, f"{found['table']}/{found['view']}/", pq.read_table(SET / "expected" / found["rows"])

    for table, index, below in [
        ("position_deletes", 0, ""),
        ("deletion_vectors", 1, ""),
        ("equality_deletes", 0, "parquet/"),
        ("schema_evolution", 0, "export.parquet"),
        ("position_deletes", 0, "by.day/"),
        ("sales", 0, "parquet/by.date/"),
    ]:
        _, path, want = view(table, index)
        got = read(path + below)
        assert sorted(got.column_names) == sorted(want.column_names), (path + below, got.column_names)
        assert bag(got, want.column_names) == bag(want, want.column_names), path + below

    _, path, want = view("deletion_vectors")
    want = want.filter(pc.greater(want["qty"], 0))
    got = read(path + "where.qty.gt.0/select.id,qty/parquet/")
    assert len(want) > 0 and bag(got, got.column_names) == bag(want, ["id", "qty"])


def while_a_writer_commits(read):
    """Each commit replaces every row with one that holds the commit's number."""
    for key in "live/current/", "live/parquet/by.region/", "live/export.parquet":
        seen, refusals = set(), 0
        while len(seen) + refusals < 2:
            try:
                got = read(key)
            except Exception as error:
                # Only a key that was not listed can be in doubt.
                if not key.endswith(".parquet") or not any(
                    word in str(error) for word in ("412", "Precondition", "ETag")
                ):
                    raise
                refusals += 1
                continue
            commits = set(got["commit"].unique().to_pylist())
            walks = "/by." in key and CLIENT in ("dask", "duckdb")  # a folder at a time, and so across commits
            assert (walks or len(commits) == 1) and len(got) == LIVE_ROWS, (key, commits, len(got))
            seen |= commits
        print(key, "gave commits", sorted(seen), "and", refusals, "refusals")


if __name__ == "__main__":
    reader = globals()[f"with_{CLIENT}"]()
    conformance(reader)
    while_a_writer_commits(reader)
