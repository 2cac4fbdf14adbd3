"""Loads each table of a mount by the commands in the manual, and holds what arrives to the stored text.

usage: load_awkward.py ROWS.md WAREHOUSE MOUNT POSTGRES_URI PSQL SQLITE3
"""

import contextlib
import re
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow.parquet as pq
import sqlalchemy

manual, warehouse, mount, uri, psql, sqlite_shell = sys.argv[1:]
section = Path(manual).read_text("utf-8").split("\n## Loading")[1].split("\n## ")[0]
COMMANDS = {row[0]: re.findall("`(.+?)`", row[1]) for row in re.findall(r"^\| (\w+) \| (.*) \|$", section, re.M)}
URL = sqlalchemy.make_url(uri)
server = sqlalchemy.create_engine(URL, isolation_level="AUTOCOMMIT").connect()
duck = duckdb.connect(config={"autoinstall_known_extensions": False})


def commands(reader, table):
    return [command.replace("sales", table) for command in COMMANDS[reader]]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode or re.search("^(?!.*NOTICE).", done.stderr, re.M):
        raise OSError(done.stderr)


def into_postgres(table):
    create, from_csv, end_marker, from_tsv = commands("PostgreSQL", table)
    has_marker = re.search(rf"\n{re.escape(end_marker)}\r?\n", Path("rows.csv").read_bytes().decode())
    steps = ["-c", create, "-c", from_tsv if has_marker else from_csv]
    where = ["-h", URL.host, "-p", str(URL.port), "-U", URL.username, URL.database]
    run(
        psql,
        "-Xq",
        "-v",
        "ON_ERROR_STOP=1",
        *steps,
        *where,
        env={"PGPASSWORD": URL.password, "PGCLIENTENCODING": "UTF8"},
    )
    return server.exec_driver_sql(f"SELECT * FROM {table}").fetchall()


def into_duckdb(table):
    duck.execute(Path("schema.sql").read_bytes().decode())  # as its shell's .read does
    duck.execute(commands("DuckDB", table)[1])
    return duck.execute(f"FROM {table}").fetchall()


def into_sqlite(table):
    with tempfile.NamedTemporaryFile() as file:
        run(sqlite_shell, "-bail", file.name, "PRAGMA synchronous = 0", *commands("SQLite", table))
        with contextlib.closing(sqlite3.connect(file.name)) as database:
            return database.execute(f"SELECT * FROM {table}").fetchall()


def into_pandas(_):
    return eval(COMMANDS["pandas"][0], {"pandas": pandas}).fillna("").itertuples(index=False)


def into_polars(_):
    return eval(COMMANDS["Polars"][0], {"polars": polars}).rows()


problems = []
for stored in sorted(Path(warehouse).glob("*/data/*.parquet")):
    columns = pq.ParquetFile(stored).read().columns
    exact = list(zip(*(column.to_pylist() for column in columns), strict=True))
    without_nulls = [tuple(cell or "" for cell in row) for row in exact]
    with contextlib.chdir(Path(mount, stored.parts[-3], "current")):
        table = Path("schema.sql").read_text("utf-8").split('"')[1]
        for load in into_postgres, into_duckdb, into_sqlite, into_pandas, into_polars:
            want = without_nulls if load in (into_sqlite, into_pandas) else exact
            try:
                got = [tuple(row) for row in load(table)]
            except Exception as error:
                problems.append(f"{load.__name__} {table} {exact[-1]!r:.60}: {error!s:.200}")
                continue
            if got != want:
                differing = next((pair for pair in zip(got, want, strict=False) if pair[0] != pair[1]), None)
                problems.append(f"{load.__name__} {table}: {len(got)} rows of {len(want)}; {differing!r:.200}")
sys.exit("\n".join(problems) or None)
