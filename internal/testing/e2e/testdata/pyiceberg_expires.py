"""Has PyIceberg erase the row 42, append another, and expire all but the last snapshot.

It prints the metadata file, and the data file that held the row.

usage: pyiceberg_expires.py DIR
"""

import sys

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

catalog = SqlCatalog("local", uri="sqlite:///:memory:", warehouse=f"file://{sys.argv[1]}")
catalog.create_namespace("shop")
table = catalog.create_table("shop.orders", pa.schema([("id", pa.int64())]))
table.append(pa.table({"id": [1, 42]}))
(erased,) = table.scan().plan_files()
table.delete("id = 42")
table.append(pa.table({"id": [2]}))
table.maintenance.expire_snapshots().by_ids([s.snapshot_id for s in table.snapshots()[:-1]]).commit()
print(table.metadata_location, erased.file.file_path)
