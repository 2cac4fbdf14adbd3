"""Searches a table's whole directory for Parquet files, as people first try to. Each reader must fail, and say why.

usage: glob_whole_table.py TABLE_IN_A_MOUNT
"""

import sys
from pathlib import Path

import duckdb
import polars
import pyarrow.dataset

table = sys.argv[1]
duck = duckdb.connect(config={"autoinstall_known_extensions": False})
# Polars does not name the file that it cannot read.
ADVICE, NO_MAGIC = "read-the-current-directory-instead", "PAR1"


def by_duckdb(path):
    return duck.execute("SELECT count(*) FROM read_parquet(?)", [path]).fetchone()[0]


def by_polars(path):
    return polars.scan_parquet(path).select(polars.len()).collect().item()


def by_pyarrow(pattern):
    return pyarrow.dataset.dataset([str(path) for path in Path(table).glob(pattern)]).count_rows()


assert by_duckdb(f"{table}/current/") == int(Path(table, "count.txt").read_text())
for read, path, said in [
    (by_duckdb, table, ADVICE),
    (by_duckdb, f"{table}/**/*.parquet", ADVICE),
    (by_polars, f"{table}/**/*.parquet", NO_MAGIC),
    (by_pyarrow, "**/*.parquet", ADVICE),
]:
    try:
        outcome = f"{read(path)} rows"
    except (duckdb.Error, polars.exceptions.PolarsError, pyarrow.ArrowException) as error:
        outcome = str(error)
    assert said in outcome, f"{read.__name__} {path}: {outcome}"
