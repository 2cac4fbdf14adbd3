"""Reads Apache Iceberg tables as plain files, with no mount.

    with icebergfs.connect("prod:") as lake:
        lake.dataset("shop/orders/where.region.eq.eu").to_table()

    pandas.read_parquet("icebergfs://prod/shop/orders/current/")

It is a client of a private `icebergfs serve`, which does all the work.
"""

from ._filesystem import IcebergFileSystem
from ._lake import Lake, connect

__all__ = ["IcebergFileSystem", "Lake", "connect"]
