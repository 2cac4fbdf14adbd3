"""These tests run on the installed package. TestInstalledPackages, in Go, installs it and runs them."""

from pathlib import Path

import duckdb
import icebergfs
import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def spark_set():
    return ROOT / "testdata" / "spark"


@pytest.fixture(scope="session")
def tables(spark_set):
    return spark_set / "warehouse" / "db"


@pytest.fixture(scope="session")
def lake(tables):
    with icebergfs.connect(tables) as lake:
        yield lake


@pytest.fixture(scope="session")
def manual():
    return (ROOT / "docs" / "reference" / "python.md").read_text()


@pytest.fixture
def db():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.load_extension(str(next((ROOT / ".tools" / "s3").rglob("httpfs.duckdb_extension"))))
        yield db


@pytest.fixture
def properties(tmp_path):
    return {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": f"file://{tmp_path}"}


@pytest.fixture
def orders(properties):
    """PyIceberg's table shop.orders, in the catalog prod, with the ids 1 to 3."""
    catalog = load_catalog("prod", **properties)
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.orders", pa.schema([("id", pa.int64())]))
    table.append(pa.table({"id": [1, 2, 3]}))
    return table
