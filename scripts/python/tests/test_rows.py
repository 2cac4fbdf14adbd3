"""Each reader gets Spark's rows, and stays on its snapshot."""

import errno
import json
import os
import pickle
from collections import Counter
from pathlib import Path

import dask.dataframe as dd
import icebergfs
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.typedef import Record
from pyiceberg.types import BinaryType


def bag(table):
    return Counter(map(repr, table.to_pylist()))


def ids(table):
    return sorted(table["id"].to_pylist())


def sparks_view(spark_set, table, index=0):
    found = json.loads((spark_set / "expected" / f"{table}.jsonl").read_text().splitlines()[index])
    return f"{table}/{found['view']}", pq.read_table(spark_set / "expected" / found["rows"])


@pytest.mark.parametrize(
    ("table", "index", "below"),
    [
        ("equality_deletes", 0, ""),
        ("position_deletes", 0, "/parquet"),
        ("deletion_vectors", 1, ""),
        ("schema_evolution", 0, ""),
        ("mixed_formats", 0, "/parquet"),
    ],
)
def test_five_readers_get_sparks_rows(lake, spark_set, tables, db, table, index, below):
    view, want = sparks_view(spark_set, table, index)
    url, options = f"icebergfs://{view}{below}/", {"storage_options": {"source": tables}, "dtype_backend": "pyarrow"}
    files = lake.url(f"{lake.pin(view)}{below}/*.parquet")
    lake.attach(db)
    db.register_filesystem(lake.fs)
    for reader, got in {
        "pyarrow": lake.dataset(view + below).to_table(),
        "pandas": pa.Table.from_pandas(pd.read_parquet(url, **options), preserve_index=False),
        "Dask": pa.Table.from_pandas(dd.read_parquet(url, **options).compute(), preserve_index=False),
        "Polars": pl.scan_parquet(files, storage_options=lake.storage_options).collect().to_arrow(),
        "DuckDB": db.execute("FROM read_parquet(?)", [files]).to_arrow_table(),
        "DuckDB by fsspec": db.execute("FROM read_parquet(?)", [f"{url}*.parquet"]).to_arrow_table(),
    }.items():
        assert len(want) > 0 and bag(got.cast(want.schema)) == bag(want), reader


def test_the_manuals_example(manual, tables, db, monkeypatch, capsys):
    monkeypatch.chdir(tables)  # whose sales has the sample table's names
    monkeypatch.setattr("duckdb.connect", lambda: db)
    exec(manual.split("```python")[1].split("```")[0], {})
    assert "sum(amount)" in capsys.readouterr().out


def test_a_dataset_has_exactly_the_matching_rows(lake, spark_set):
    view, rows = sparks_view(spark_set, "equality_deletes")
    want = rows.filter(pc.greater(rows["qty"], 0)).select(["id", "qty"])
    assert 0 < len(want) < len(rows)
    for path in f"{view}/where.qty.gt.0", "equality_deletes/where=qty > 0/parquet/", f"/{view}//where.qty.gt.0/":
        assert bag(lake.dataset(path).to_table(columns=["id", "qty"])) == bag(want)
    assert bag(lake.dataset(f"{view}/where.qty.gt.0/select.id,qty").to_table()) == bag(want)
    assert lake.dataset(f"{view}/limit.7").count_rows() == 7
    assert lake.dataset("equality_deletes/changes/..current").count_rows() == len(rows)
    for path in "empty", f"{view}/where.id.lt.-1000000":
        assert lake.dataset(path).to_table().shape == (0, 5)
    with pytest.warns(UserWarning, match="read parquet/ below it"):
        assert len(pd.read_parquet(f"{view}/where.qty.gt.0", filesystem=lake.fs)) > len(want)


def test_a_dataset_has_shredded_variants_whole(orders, db):
    """PyIceberg knows no variant, so the column gets that type after its commit."""
    path = f"{orders.location().removeprefix('file://')}/shredded.parquet"
    shredded = "FIELD_IDS {id: 1, v: 2}, SHREDDING {v: 'BIGINT'}"
    db.sql(f"COPY (SELECT 4::BIGINT id, 42::BIGINT::VARIANT v) TO '{path}' ({shredded})")
    file = DataFile.from_args(
        content=0,
        file_path=path,
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=os.path.getsize(path),
    )
    with orders.transaction() as commit:
        commit.update_schema().add_column("v", BinaryType()).commit()
        commit.update_snapshot().fast_append().append_data_file(file).commit()
    metadata = Path(orders.metadata_location.removeprefix("file://"))
    text = metadata.read_text().replace('"binary"', '"variant"').replace('"format-version":2', '"format-version":3')
    metadata.write_text(text)
    with icebergfs.connect(metadata) as lake:
        (row,) = lake.dataset().to_table(filter=pc.field("id") == 4).to_pylist()
    assert row["v"]["value"] == b"\x18" + (42).to_bytes(8, "little")  # the encoding of an int64


def test_a_whole_table_is_found_once(lake):
    files = lake.fs.glob("position_deletes/**/*.parquet")
    assert files == lake.fs.glob("position_deletes/current/*.parquet") != []
    folders = pq.read_table("sales/by.date_month", filesystem=lake.fs, partitioning=None)
    assert len(folders) == 500


def test_a_listing_has_all_its_pages(orders):
    with orders.manage_snapshots() as refs:
        for n in range(1001):
            refs.create_tag(orders.current_snapshot().snapshot_id, f"t {n}+é&")
    with icebergfs.connect(orders.metadata_location) as lake:
        assert lake.ls("tags") == sorted(f"t {n}+é&" for n in range(1001))
        assert lake.fs.cat_file("tags/t 7+é&/count.txt") == b"3\n"


def test_what_is_pinned_or_open_stays_on_its_snapshot(properties, orders, tmp_path):
    options = {"properties": properties, "allow_path": [tmp_path], "refresh": "1ms"}
    with (
        icebergfs.connect("prod:", **options) as lake,
        icebergfs.connect("prod:", path="shop/orders/current", **options) as below,
    ):
        pinned, dataset = lake.pin("shop/orders"), lake.dataset("shop/orders")
        assert (
            pinned
            == lake.pin("shop/orders/current")
            == f"shop/orders/snapshots/{orders.current_snapshot().snapshot_id}"
        )
        file, report = (
            lake.fs.open(f"shop/orders/{name}", cache_type="none") for name in ("export.csv", "history.tsv")
        )
        assert file.read(5) == b"id\n1\n"
        orders.overwrite(pa.table({"id": [7, 8, 9]}))
        assert ids(lake.dataset("shop/orders").to_table()) == [7, 8, 9]
        assert ids(dataset.to_table()) == ids(lake.dataset(pinned).to_table()) == [1, 2, 3]
        assert ids(pickle.loads(pickle.dumps(below)).dataset().to_table()) == [1, 2, 3]
        assert pickle.loads(pickle.dumps(file)).read() == file.read() == b"2\n3\n"
        with pytest.raises(OSError) as failure:
            report.read()
        assert failure.value.errno == errno.ESTALE


def test_the_first_name_of_a_url_is_a_catalog(properties, orders, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PYICEBERG_CATALOG__PROD__URI", properties["uri"])
    options = {"allow_path": tmp_path}
    assert list(pd.read_parquet("icebergfs://prod/shop/orders/current/", storage_options=options)["id"]) == [1, 2, 3]
    assert not caplog.text
    with pytest.raises(FileNotFoundError):
        pd.read_parquet("icebergfs://prod/shop/ordres/current/", storage_options=options)
    assert 'named "ordres"' in caplog.text


def test_a_relative_source_is_of_the_directory_at_the_time(tables, tmp_path, monkeypatch):
    for table, rows in ("sales", 500), ("equality_deletes", 504):
        (tmp_path / table).mkdir()
        monkeypatch.chdir(tmp_path / table)
        os.symlink(tables / table, "t")
        assert len(pd.read_csv("icebergfs://export.csv", storage_options={"source": "./t"})) == rows


def test_ranges_of_a_file(lake):
    whole = lake.fs.cat_file("sales/export.csv")
    for start, end in (0, 0), (5, 9), (-4, None), (None, -4), (9, 5), (len(whole), None), (3, 10**9):
        assert lake.fs.cat_file("sales/export.csv", start, end) == whole[start:end]
    with lake.fs.open("sales/export.csv", "rb", block_size=1000) as file:
        assert list(file) == whole.splitlines(keepends=True)
