"""Writes Parquet files with pyarrow, DuckDB and Polars, and checks what we made of them.

readers.py write DIR    leaves NAME.parquet for each way to write one table
readers.py check DIR    reads NAME.whole, NAME.footer, and NAME.thin, which lacks every third row
"""

import functools
import math
import random
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

ROWS = 3000


def sample(rows):
    r = random.Random(1)

    def column(kind, value):
        return pa.array([None if r.random() < 0.1 else value(i) for i in range(rows)], kind)

    def some(value):
        return [None if r.random() < 0.2 else value() for _ in range(r.randrange(4))]

    def decimal(precision):
        return column(
            pa.decimal128(precision, 2), lambda _: Decimal(f"{r.randrange(1 - 10**precision, 10**precision)}e-2")
        )

    point = pa.struct([("x", pa.int32()), ("names", pa.list_(pa.string()))])
    return pa.table(
        {
            "id": pa.array(range(rows), pa.int64()),
            "flag": column(pa.bool_(), lambda i: i % 100 > 30),
            "int": column(pa.int32(), lambda i: (i * 1_000_003 + 2**31) % 2**32 - 2**31),
            "long": column(pa.int64(), lambda _: r.randrange(-(2**63), 2**63)),
            "float": column(pa.float32(), lambda _: r.choice([0.0, -0.0, 1.5])),
            "double": column(pa.float64(), lambda i: math.nan if i == 5 else r.random()),
            "price": decimal(9),
            "total": decimal(18),
            "odd": decimal(23),
            "huge": decimal(38),
            "day": column(pa.date32(), lambda i: i - 100),
            "time": column(pa.time64("us"), lambda i: i * 1000),
            "at": column(pa.timestamp("us", "UTC"), lambda i: (i - 100) * 10**9),
            "text": column(pa.string(), lambda i: f"a/long/shared/prefix/é{i:08}"),
            "few": column(pa.string(), lambda _: r.choice(["", "a", "ü"])),
            "fixed": column(pa.binary(3), lambda _: r.randbytes(3)),
            "bytes": column(pa.binary(), lambda _: r.randbytes(r.randrange(5))),
            "never": pa.nulls(rows, pa.string()),
            "grid": column(pa.list_(pa.list_(pa.int64())), lambda _: some(lambda: some(lambda: r.randrange(9)))),
            "map": column(
                pa.map_(pa.string(), point), lambda i: [(str(k), {"x": i, "names": some(str)}) for k in range(i % 3)]
            ),
        }
    )


def write(folder):
    table = sample(ROWS)
    deltas = dict.fromkeys(["id", "int", "long", "day", "at"], "DELTA_BINARY_PACKED")
    deltas |= {"text": "DELTA_BYTE_ARRAY", "fixed": "DELTA_BYTE_ARRAY", "odd": "DELTA_BYTE_ARRAY"}
    deltas |= {"bytes": "DELTA_LENGTH_BYTE_ARRAY", "flag": "RLE"}
    split = dict.fromkeys(["int", "long", "float", "double", "fixed", "huge"], "BYTE_STREAM_SPLIT")
    ways = {codec: {"compression": codec} for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]} | {
        "deltas": {"use_dictionary": False, "column_encoding": deltas, "data_page_version": "2.0"},
        "split": {"use_dictionary": False, "column_encoding": split},
        "small": {"data_page_size": 500, "write_batch_size": 37, "dictionary_pagesize_limit": 2000},
        "indexed": {"write_page_index": True, "write_page_checksum": True, "max_rows_per_page": 100},
        "groups": {"row_group_size": 600, "store_decimal_as_integer": True, "write_statistics": False},
        "int96": {"use_deprecated_int96_timestamps": True},
        "millis": {"coerce_timestamps": "ms", "use_compliant_nested_type": False},
    }
    for name, options in ways.items():
        pq.write_table(table, folder / f"{name}.parquet", **options)
    pq.write_table(sample(ROWS + 1), folder / "thorough.parquet", use_dictionary=False)
    plain = table.drop_columns(["fixed", "time"])  # which these two write as other types
    pl.from_arrow(plain.drop_columns("map")).write_parquet(folder / "polars.parquet")
    for version in ["v1", "v2"]:
        connect().from_arrow(plain).query(
            "t", f"COPY t TO '{folder}/duckdb_{version}.parquet' (PARQUET_VERSION {version})"
        )


def connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def same(got, want, what):
    for name in want.column_names:
        have, need = got[name].cast(want[name].type), want[name]
        if not have.equals(need) and repr(have.to_pylist()) != repr(need.to_pylist()):
            sys.exit(f"{what}: column {name} differs")


def statistics_are_exact(path):
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group)
        for index in range(file.metadata.num_columns):
            chunk = file.metadata.row_group(group).column(index)
            name, stats = chunk.path_in_schema, chunk.statistics
            if name not in rows.column_names:
                continue
            values = rows[name]
            has_nan = name == "double" and pc.any(pc.is_nan(values)).as_py()
            bounds = (None, None) if has_nan else tuple(pc.min_max(values).as_py().values())
            if (stats.null_count, stats.min, stats.max) != (values.null_count, *bounds):
                sys.exit(f"{path.name}: column {name} has the statistics {stats}")


def in_duckdb(path, names):
    return connect().read_parquet(str(path)).select(*map(duckdb.ColumnExpression, names)).to_arrow_table()


def in_polars(path, names):
    return pl.read_parquet(path, columns=names).to_arrow()


@functools.cache
def supported(read, path, *names):
    try:
        read(path, list(names))
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        if "supported" not in str(error):
            raise
        half = len(names) // 2
        return supported(read, path, *names[:half]) + supported(read, path, *names[half:]) if half else []
    return list(names)


def check(folder):
    samples = {rows: sample(rows) for rows in [ROWS, ROWS + 1]}
    for stored in folder.glob("*.parquet"):
        file = pq.ParquetFile(stored)
        whole = samples[file.metadata.num_rows].select(file.schema_arrow.names)
        thin = whole.filter([i % 3 != 0 for i in range(len(whole))])
        for suffix, want in {".whole": whole, ".footer": whole, ".thin": thin, ".slots": thin}.items():
            path = stored.with_suffix(suffix)
            if path.name == "duckdb_v2.footer":  # pyarrow cannot read the stored pages: they have 33-bit deltas
                same(connect().read_parquet(str(path)).to_arrow_table(), want, f"{path.name} in DuckDB")
                continue
            same(pq.read_table(path, page_checksum_verification=True), want, f"{path.name} in pyarrow")
            if suffix in (".whole", ".thin"):
                statistics_are_exact(path)
            if suffix != ".footer":
                for read in in_duckdb, in_polars:
                    names = [name for name in want.column_names if name != "map" or read != in_polars]
                    # Thinned pages keep their encodings, so a reader is held to those that it reads as stored.
                    names = names if suffix == ".whole" else supported(read, stored, *names)
                    same(read(path, names), want.select(names), f"{path.name} {read.__name__}")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
