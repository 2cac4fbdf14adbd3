"""Rows as text, against DuckDB and Polars, filtered too; what step 5 reads; how memory and `head` scale."""

import os
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import BINARY, Bench, Report, Sample, command, require, timed
from pyiceberg.catalog.memory import InMemoryCatalog

GROUP_ROWS = 1 << 20


def mixed_columns(rows: int) -> pa.Table:
    random = np.random.default_rng(6)
    ids = np.arange(rows)
    micros = 1_787_000_000_000_000 + ids * 1_000_000 + random.integers(0, 1_000_000, rows)
    cents = pa.array(random.integers(0, 1_000_000, rows)).cast(pa.decimal128(19, 0))
    return pa.table(
        {
            "id": ids,
            "date": pa.array((micros // 86_400_000_000).astype(np.int32)).cast(pa.date32()),
            "ts": pa.array(micros).cast(pa.timestamp("us")),
            "region": pa.array(["eu", "us", "apac", "latam, south"]).take(random.integers(0, 4, rows)),
            "customer": pc.binary_join_element_wise(
                "customer", pa.array(random.integers(0, 1_000_000, rows)).cast(pa.string()), "-"
            ),
            "qty": pa.array(random.integers(1, 100, rows, dtype=np.int32), mask=random.random(rows) < 0.05),
            "amount": cents.view(pa.decimal128(19, 2)).cast(pa.decimal128(12, 2)),
            "score": random.random(rows),
        }
    )


def write_tables(warehouse: Path, rows: int) -> None:
    """Has pyarrow write one file, and PyIceberg a table of it and another of ten links to it."""
    warehouse.mkdir()
    data, first = mixed_columns(rows), warehouse / "0.parquet"
    pq.write_table(data, first, compression="zstd", row_group_size=GROUP_ROWS)
    for i in range(1, 10):
        os.link(first, warehouse / f"{i}.parquet")
    catalog = InMemoryCatalog("bench", warehouse=warehouse.as_uri())
    catalog.create_namespace("db")
    for name, files in (("one", 1), ("ten", 10)):
        table = catalog.create_table(f"db.{name}", data.schema, location=(warehouse / name).as_uri())
        table.add_files([str(warehouse / f"{i}.parquet") for i in range(files)])


def duck() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def save(output: Path, *words: str | Path) -> None:
    """Runs a program with its output in a file, as COPY has."""
    command("sh", "-c", 'out=$1; shift; exec "$@" > "$out"', "sh", output, *words)


def afresh(output: Path, work: Callable[[], object]) -> float:
    """Times work without the emptying of its last output, which is the file system's work."""
    output.unlink(missing_ok=True)
    return timed(work)


def text_speed(bench: Bench, warehouse: Path, rows: int, report: Report) -> None:
    table, stored = warehouse / "one", str(warehouse / "0.parquet")
    ours, theirs = bench.scratch / "ours", bench.scratch / "theirs"
    digest = "SELECT count(*), sum(hash(COLUMNS(*)::VARCHAR)) FROM "

    def race(name: str, copy_format: str) -> list[Sample]:
        def copy() -> None:
            duck().execute(f"COPY (FROM read_parquet(?)) TO ? (FORMAT {copy_format})", [str(theirs), stored])

        def sink() -> None:
            frame = pl.scan_parquet(stored)
            (frame.sink_csv if copy_format == "csv" else frame.sink_ndjson)(theirs)

        with bench.mount(table) as mount:
            works = [lambda: save(ours, BINARY, "cat", table, name)] if copy_format == "csv" else []
            works.append(lambda: save(ours, "cat", mount.path / name))
            rounds = [
                [*(afresh(ours, work) for work in works), afresh(theirs, copy), afresh(theirs, sink)]
                for _ in range(bench.runs)
            ]
        return [Sample(times) for times in zip(*rounds, strict=True)]

    direct, mounted, *peers = race("rows.csv", "csv")
    types = {name: kind for name, kind, *_ in duck().execute("DESCRIBE FROM read_parquet(?)", [stored]).fetchall()}
    require(
        duck().execute(digest + "read_csv(?, columns = ?, header = true)", [str(ours), types]).fetchall()
        == duck().execute(digest + "read_parquet(?)", [stored]).fetchall(),
        "rows.csv does not read back as the stored rows",
    )
    report.add(f"`rows.csv` of {rows:,} rows, `icebergfs cat`", direct, *faster(*peers), at_least=1)
    report.add("The same through a mount", mounted, *faster(*peers), at_least=1.5)
    mounted, *peers = race("rows.jsonl", "json")
    report.add("`rows.jsonl` through a mount", mounted, *faster(*peers))


def faster(by_duckdb: Sample, by_polars: Sample) -> tuple[str, Sample]:
    return min(("DuckDB", by_duckdb), ("Polars", by_polars), key=lambda peer: peer[1].median)


def filtered(bench: Bench, warehouse: Path, report: Report, kind: str, nth: Callable[[int], str]) -> None:
    """Races under filters that keep 1% of the rows and prune nothing. Each is new, since a mount keeps its counts."""
    stored, ours, theirs = str(warehouse / "0.parquet"), bench.scratch / "ours", bench.scratch / "theirs"
    db, counts, lines = duck(), [], []
    with bench.mount(warehouse / "one") as mount:
        for where in map(nth, range(bench.runs)):
            view, query = mount.path / f"where={where}", f"FROM read_parquet($stored) WHERE {where}"
            frame = pl.scan_parquet(stored).filter(pl.sql_expr(where))
            found = [
                timed_result((view / "count.txt").read_text),
                timed_result(partial(first_value, db, f"SELECT count(*) {query}", stored)),
                timed_result(frame.select(pl.len()).collect),
            ]
            expected = found[1][1]
            require(int(found[0][1]) == expected == found[2][1].item(), f"the counts for {where} differ: {found}")
            counts.append([seconds for seconds, _ in found])
            works: list[Callable[[], object]] = [
                partial(save, ours, "cat", view / "rows.csv"),
                partial(db.execute, f"COPY ({query}) TO $out (FORMAT csv)", {"stored": stored, "out": str(theirs)}),
                partial(frame.sink_csv, theirs),
            ]
            lines.append([timed(work) for work in works])
            require(ours.read_bytes().count(b"\n") == expected + 1, f"rows.csv for {where} has other rows")
    for name, rounds in (("count.txt", counts), ("rows.csv", lines)):
        mounted, *peers = map(Sample, zip(*rounds, strict=True))
        report.add(f"`{name}` of 1% of the rows, by {kind}", mounted, *faster(*peers), at_least=1)


def timed_result(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def first_value(db: duckdb.DuckDBPyConnection, query: str, stored: str) -> Any:
    return db.execute(query, {"stored": stored}).fetchall()[0][0]


def bytes_read(pid: int) -> int:
    return int(re.findall(r"^rchar: (\d+)", Path(f"/proc/{pid}/io").read_text(), re.MULTILINE)[0])


def pruning(bench: Bench, table: Path, rows: int, report: Report) -> None:
    bound = rows * 4 // 5
    with bench.mount(table) as mount:
        require(int((mount.path / "count.txt").read_text()) == rows, "count.txt is wrong")
        before = bytes_read(mount.pid)
        count = int((mount.path / f"where=id>{bound}" / "count.txt").read_text())
        require(count == rows - bound - 1, f"counted {count} rows above {bound}")
        read = Sample([bytes_read(mount.pid) - before], "B")
    report.add(f"Read for `where=id>{bound}/count.txt`", read, at_most=None if bench.quick else 1.41e6)


def scaling(bench: Bench, warehouse: Path, report: Report) -> None:
    def head(table: Path) -> float:
        with bench.mount(table) as mount:
            return timed(lambda: require(command("head", mount.path / "rows.csv").output.count("\n") == 10, "head"))

    def peaks(table: Path) -> list[float]:
        """The highest memory so far, after each megabyte of the stream."""
        with bench.mount(table) as mount, open(mount.path / "rows.csv", "rb") as stream:
            return [mount.memory(peak=True) for _ in iter(lambda: stream.read(1 << 20), b"")]

    one, ten = warehouse / "one", warehouse / "ten"
    (group,) = bench.race(lambda: command(BINARY, "cat", one, f"limit={GROUP_ROWS}/rows.csv", keep=False))
    report.add(
        "`head rows.csv`, ten times the rows", bench.repeat(lambda: head(ten)), "one row group", group, at_most=1
    )
    memory = peaks(ten)
    tenth, half, whole = (Sample([memory[(len(memory) - 1) // share]], "B") for share in (10, 2, 1))
    report.add("Peak memory, ten times the rows", whole, "after a tenth of them", tenth, at_most=1.25)
    report.add("The same", whole, "after half of them", half, at_most=1.25)


def run(bench: Bench) -> None:
    rows = bench.size(5_000_000, 500_000)
    warehouse = bench.kept(f"rows-{rows}", lambda path: write_tables(path, rows))
    with Report("Rows") as report:
        text_speed(bench, warehouse, rows, report)
        filtered(bench, warehouse, report, "a number", lambda n: f"score>0.9900{n}")
        filtered(bench, warehouse, report, "text", lambda n: f"customer>'customer-991{n}'")
        pruning(bench, warehouse / "one", rows, report)
        scaling(bench, warehouse, report)
