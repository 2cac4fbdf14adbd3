"""rows.csv from ORC, beside the same rows in Parquet. pyarrow writes both from the demo table's files."""

from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
from harness import BINARY, Bench, Report, command, require
from inputs import writer

FILES = 4


def run(bench: Bench) -> None:
    rows = bench.size(4_800_000, 800_000)
    with Report(f"ORC: {rows:,} rows of 8 columns") as report:
        for orc_codec, parquet_codec in (("zlib", "gzip"), ("zstd", "zstd")):
            tables = [
                bench.kept(f"sales-{rows}-{form}-{codec}", partial(write, bench, rows, form, codec))
                for form, codec in (("orc", orc_codec), ("parquet", parquet_codec))
            ]
            sums = {command("sh", "-c", '"$0" cat "$1" rows.csv | cksum', BINARY, table).output for table in tables}
            require(len(sums) == 1, "ORC and Parquet gave different rows")
            for name in ("rows.csv", "where=amount>500/count.txt"):
                ours, parquet = bench.race(*(partial(command, BINARY, "cat", t, name, keep=False) for t in tables))
                target = 1.5 if name == "rows.csv" else None
                report.add(f"`{name}`, {orc_codec}", ours, f"Parquet, {parquet_codec}", parquet, at_most=target)


def write(bench: Bench, rows: int, form: str, codec: str, table: Path) -> None:
    demo = bench.scratch / "demo"
    command(BINARY, "demo", demo)
    parts = [pyarrow.parquet.ParquetFile(path).read() for path in sorted(demo.glob("data/*/part-????????.parquet"))]
    ids = [{"iceberg.id": str(n), "PARQUET:field_id": str(n)} for n in range(1, parts[-1].num_columns + 1)]
    schema = pa.schema(f.with_metadata(m).with_nullable(True) for f, m in zip(parts[-1].schema, ids, strict=True))
    sales = pa.concat_tables(part.rename_columns(schema.names).cast(schema) for part in parts)
    (table / "data").mkdir(parents=True)
    for i in range(FILES):
        part, path = sales.slice(i * rows // FILES, rows // FILES), table / "data" / f"{i}.{form}"
        if form == "orc":
            pyarrow.orc.write_table(part, path, compression=codec, dictionary_key_size_threshold=0.8)
        else:
            pyarrow.parquet.write_table(part, path, compression=codec, store_decimal_as_integer=True)
    command(writer(), "adopt", str(rows // FILES), table)
