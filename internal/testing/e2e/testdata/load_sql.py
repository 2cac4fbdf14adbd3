"""Loads a view's schema.sql and rows into three databases, and checks the values against export.parquet.

usage: load_sql.py VIEW TABLE POSTGRES_URI
"""

import csv
import decimal
import math
import sqlite3
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy

view, table, uri = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
statement, want = (view / "schema.sql").read_text(), pq.read_table(view / "export.parquet")


def check(database, cursor, kinds):
    for field in want.schema:
        if not any(kind(field.type) for kind in kinds):
            continue
        cursor.execute(f'SELECT "{field.name}" FROM "{table}" ORDER BY id')
        for (got,), value in zip(cursor.fetchall(), want.sort_by("id")[field.name].to_pylist(), strict=True):
            if isinstance(value, decimal.Decimal):
                got = decimal.Decimal(str(got))
            if isinstance(value, float) and math.isnan(value):
                assert math.isnan(got), (database, field.name, got)
            elif value is not None or database != "SQLite":  # whose .import has no NULL
                assert got == value, (database, field.name, got, value)


exact = [pa.types.is_integer, pa.types.is_decimal, pa.types.is_string]
typed = [*exact, pa.types.is_boolean, pa.types.is_floating, pa.types.is_date]

postgres = sqlalchemy.create_engine(uri).raw_connection().cursor()
postgres.execute(statement)
with open(view / "rows.csv", encoding="utf-8") as rows:
    postgres.copy_expert(f'COPY "{table}" FROM STDIN WITH (FORMAT csv, HEADER)', rows)
check("PostgreSQL", postgres, [*typed, pa.types.is_timestamp])

duck = duckdb.connect(config={"autoinstall_known_extensions": False})
duck.execute(statement)
duck.execute(f"""COPY "{table}" FROM '{view}/export.csv' (HEADER, AUTO_DETECT false, ALLOW_QUOTED_NULLS false)""")
check("DuckDB", duck, typed)

lite = sqlite3.connect(":memory:").cursor()
lite.execute(statement)
with open(view / "rows.csv", encoding="utf-8", newline="") as rows:
    lite.executemany(f'INSERT INTO "{table}" VALUES ({",".join("?" * want.num_columns)})', list(csv.reader(rows))[1:])
check("SQLite", lite, exact)
wide = next(f.name for f in want.schema if pa.types.is_decimal(f.type) and f.type.precision > 15)
assert lite.execute(f'SELECT DISTINCT typeof("{wide}") FROM "{table}"').fetchall() == [("text",)]
