"""The tables of a conformance set. Each recipe gets a Table and writes its history."""

from table import Table

MOR = {f"write.{op}.mode": "merge-on-read" for op in ("delete", "update", "merge")}
BASIC = "id bigint, day date, region string, qty int, price double"


def sales(t: Table) -> None:
    t.create("id bigint, date date, region string, amount decimal(12,2), note string", "date")
    t.insert(times=3)
    t.alter("CREATE TAG audited")
    t.alter("CREATE BRANCH staging")
    t.insert(times=2)
    t.insert(branch="staging")


def hidden_partitions(t: Table) -> None:
    t.create("id bigint, ts timestamp, user_id bigint, kind string", "days(ts), bucket(4, user_id)")
    t.insert(times=4)


def before_1970(t: Table) -> None:
    t.epoch = "1970-01-01"
    t.create("id bigint, d date, ts timestamp_ntz, qty int, name string", "months(d), truncate(100, qty), years(ts)")
    t.insert(times=6)


def string_partitions(t: Table) -> None:
    t.create("id bigint, name string, code string, amount decimal(9,2)", "truncate(3, name), bucket(2, amount)")
    t.insert(times=5)


def spec_evolution(t: Table) -> None:
    t.create("id bigint, ts timestamp, region string, qty int")
    t.insert()
    t.alter("ADD PARTITION FIELD days(ts)")
    t.insert()
    t.alter("REPLACE PARTITION FIELD ts_day WITH hours(ts)")
    t.insert()
    t.alter("DROP PARTITION FIELD ts_hour")
    t.alter("ADD PARTITION FIELD bucket(3, region)")
    t.insert(times=2)


def schema_evolution(t: Table) -> None:
    t.create(
        "id bigint, a string, b string, qty int, ratio float, amount decimal(7,2), "
        "gone int, who struct<name:string,age:int>"
    )
    t.insert(times=2)
    t.alter("CREATE TAG original")
    for change in ("RENAME COLUMN a TO swap", "RENAME COLUMN b TO a", "RENAME COLUMN swap TO b", "DROP COLUMN gone"):
        t.alter(change)
    t.insert()
    for change in (
        "ADD COLUMN gone string",
        "ALTER COLUMN qty TYPE bigint",
        "ALTER COLUMN ratio TYPE double",
        "ALTER COLUMN amount TYPE decimal(20,2)",
        "ADD COLUMN who.city string",
        "RENAME COLUMN who.age TO years",
        "ALTER COLUMN amount AFTER id",
    ):
        t.alter(change)
    t.insert(times=2)
    t.alter("RENAME COLUMN qty TO quantity")


def all_types(t: Table) -> None:
    t.create(
        "id bigint, flag boolean, i int, l bigint, f float, d double, small decimal(9,2), big decimal(38,10), "
        "day date, "
        "ts timestamp, ntz timestamp_ntz, s string, bin binary, tags array<string>, props map<string,int>, "
        "place struct<lat:double,inner:struct<code:string,n:int>>, items array<struct<sku:string,n:int>>",
        props=MOR,
    )
    t.insert(times=5)
    t.delete()


def position_deletes(t: Table) -> None:
    t.create(BASIC, "day", MOR | {"write.delete.granularity": "partition", "write.parquet.compression-codec": "snappy"})
    t.insert(times=2)
    t.insert(again=True)
    t.delete()
    t.update("qty")
    t.set({"write.delete.granularity": "file"})
    t.insert()
    t.delete()


def row_groups(t: Table) -> None:
    t.create(
        BASIC,
        props=MOR
        | {
            "write.parquet.row-group-size-bytes": "16384",
            "write.parquet.page-row-limit": "200",
            "write.parquet.compression-codec": "gzip",
        },
    )
    t.insert(rows=6000, times=2)
    t.sql("DELETE FROM {t} WHERE id BETWEEN 5000 AND 5010 OR id = 0 OR id BETWEEN 6000 AND 9000")


def deletion_vectors(t: Table) -> None:
    t.create(BASIC, "bucket(2, id)", MOR)
    t.insert(times=2)
    t.delete()
    t.set({"format-version": "3"})
    t.insert()
    t.delete()
    t.update("price")
    t.alter("CREATE TAG before_compaction")
    t.call("rewrite_data_files", "options => map('rewrite-all', 'true')")
    t.insert()
    t.delete()


def equality_deletes(t: Table) -> None:
    t.create(BASIC, props=MOR)
    t.insert(times=2)
    t.equality("id")
    t.insert(reuse_ids=True)
    t.alter("ADD PARTITION FIELD day")
    t.insert(times=2)
    t.equality("id", whole_row=True)
    t.equality("qty,region", everywhere=True)
    t.delete()
    t.insert()
    t.alter("RENAME COLUMN region TO area")


def defaults(t: Table) -> None:
    t.create(BASIC, props={"format-version": "3"})
    t.insert(times=2)
    t.add_with_default("channel", "web")
    t.insert()


def version_1(t: Table) -> None:
    t.create(BASIC, "day", {"format-version": "1"})
    t.insert(times=2)
    t.alter("DROP PARTITION FIELD day")
    t.insert()
    t.delete()


def upgraded(t: Table) -> None:
    t.create(BASIC, "day", {"format-version": "1"})
    t.insert(times=2)
    t.set(MOR | {"format-version": "2"})
    t.insert()
    t.delete()


def maintained(t: Table) -> None:
    t.create(BASIC, "months(day)")
    t.insert(times=2)
    t.delete()
    t.alter("RENAME COLUMN qty TO units")
    t.insert()
    kept = t.snapshot()
    t.insert()
    t.call("rollback_to_snapshot", f"snapshot_id => {kept}")
    t.insert()
    t.call("rewrite_manifests")
    t.call("expire_snapshots", "older_than => TIMESTAMP '2100-01-01 00:00:00', retain_last => 1")
    t.insert()


def imported(t: Table) -> None:
    t.create("id bigint, ts timestamp, qty int, tags array<string>, day date", "day", MOR)
    t.import_hive("day")
    t.alter("CREATE TAG as_imported")
    t.alter("RENAME COLUMN qty TO units")
    t.insert()
    t.delete()


def sparse_statistics(t: Table) -> None:
    t.create(
        BASIC,
        props={
            "write.metadata.metrics.default": "none",
            "write.metadata.metrics.column.region": "truncate(2)",
            "write.metadata.metrics.column.qty": "counts",
            "write.metadata.compression-codec": "gzip",
        },
    )
    t.insert(times=3)
    t.alter("RENAME COLUMN price TO cost")
    t.insert()


def odd_names(t: Table) -> None:
    t.create("id bigint, `Order Date` date, `größe` int, `a-b` string, label string", "label")
    t.insert(rows=40, times=3)


def orc_files(t: Table) -> None:
    t.create(BASIC + ", tags array<string>", "day", MOR | {"write.format.default": "orc"})
    t.insert(times=3)
    t.delete()


def mixed_formats(t: Table) -> None:
    t.create(BASIC + ", who struct<name:string,age:int>", props=MOR | {"write.format.default": "avro"})
    t.insert(times=2)
    t.delete()
    t.set({"write.format.default": "parquet"})
    t.alter("RENAME COLUMN qty TO units")
    t.insert()


def empty(t: Table) -> None:
    t.create(BASIC)


STEPS = ["insert"] * 4 + ["delete", "spec"] * 2 + ["update", "equality", "rename", "add", "drop", "widen", "compact"]
STEPS += ["tag", "roll back", "expire"]


def random_history(t: Table) -> None:
    rng = t.rng
    t.epoch = rng.choice(["1970-01-01", "2026-08-25"])
    version = rng.choice("23")
    props = MOR | {"format-version": version, "write.parquet.compression-codec": rng.choice(["zstd", "snappy", "gzip"])}
    columns = (
        "id bigint, ts timestamp, day date, name string, qty int, c1 float, "
        "c2 decimal(8,2), c3 {}, c4 struct<x:int,y:string>"
    )
    # A replacement keeps the id of c3, whatever its type.
    for steps in rng.choice([[range(16)], [range(16)], [range(6), range(6, 16)], [range(15), range(15, 16)]]):
        t.create(columns.format(rng.choice(["string", "string", "int", "date"])), props=props)
        t.insert(times=1 if steps.start else 2)
        t.past.note()
        random_steps(t, steps, can_expire=version == "2")  # PyIceberg writes no version 3


def random_steps(t: Table, steps: range, can_expire: bool) -> None:
    rng = t.rng
    fields = ["days(ts)", "months(day)", "bucket(3, name)", "truncate(100, qty)"]
    rng.shuffle(fields)
    loose = ["c1", "c2", "c3", "c4"]
    active: list[str] = []
    wider = {"qty": "bigint", "c1": "double", "c2": "decimal(19,2)"}
    for step in steps:
        what = rng.choice(STEPS)
        if what == "insert":
            t.insert()
        elif what == "delete":
            t.delete()
        elif what == "update":
            t.update("qty")
        elif what == "equality":
            t.equality(rng.choice(["id", "name,qty"]), everywhere=rng.random() < 0.5)
        elif what in ("rename", "drop") and loose:
            old = loose.pop(rng.randrange(len(loose)))
            wider.pop(old, None)
            t.alter(f"RENAME COLUMN {old} TO r{step}" if what == "rename" else f"DROP COLUMN {old}")
            loose += [f"r{step}"] * (what == "rename")
        elif what == "add":
            t.alter(
                f"ADD COLUMN n{step} {rng.choice(['int', 'string', 'date', 'double'])}{rng.choice(['', ' AFTER id'])}"
            )
            loose.append(f"n{step}")
        elif what == "widen" and wider:
            name = rng.choice(sorted(wider))
            t.alter(f"ALTER COLUMN {name} TYPE {wider.pop(name)}")
        elif what == "spec" and len(active) == 2:
            t.alter(f"DROP PARTITION FIELD {active.pop(0)}")
        elif what == "spec" and fields:
            active.append(fields.pop())
            t.alter(f"ADD PARTITION FIELD {active[-1]}")
        elif what == "compact":
            t.call("rewrite_data_files", "options => map('rewrite-all', 'true'), where => 'id < 150'")
        elif what == "tag":
            t.alter(f"CREATE TAG t{step}")
        elif what == "roll back":
            t.roll_back()
        elif what == "expire" and can_expire:
            t.expire_by_pyiceberg()
        t.past.note()


NAMED = [
    sales,
    hidden_partitions,
    before_1970,
    string_partitions,
    spec_evolution,
    schema_evolution,
    all_types,
    position_deletes,
    row_groups,
    deletion_vectors,
    equality_deletes,
    defaults,
    version_1,
    upgraded,
    maintained,
    imported,
    sparse_statistics,
    odd_names,
    orc_files,
    mixed_formats,
    empty,
]
