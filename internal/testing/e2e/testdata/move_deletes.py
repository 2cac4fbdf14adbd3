"""Makes the position deletes in a copy of the Spark tables name the copy's data files."""

import sys
from pathlib import Path

import fastavro
import pyarrow.compute as pc
from pyarrow import orc, parquet

warehouse = Path(sys.argv[1])
OLD, NEW = "file:/warehouse", f"file:{warehouse}"

for path in warehouse.glob("db/*/data/**/*-deletes.*"):
    if path.suffix == ".avro":
        with path.open("rb") as stored:
            reader = fastavro.reader(stored)
            rows = [{**row, "file_path": row["file_path"].replace(OLD, NEW)} for row in reader]
        with path.open("wb") as moved:
            fastavro.writer(moved, reader.writer_schema, rows)
    elif path.suffix != ".puffin":
        codec = orc if path.suffix == ".orc" else parquet
        with path.open("rb") as stored:
            table = codec.read_table(stored)
        paths = pc.replace_substring(table["file_path"], OLD, NEW)
        codec.write_table(table.set_column(0, table.field(0), paths), path)
