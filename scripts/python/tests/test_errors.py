"""A failure is Python's own exception, with the reason, and never an empty answer."""

import errno
import shutil

import icebergfs
import pytest

LOOKS = {
    "ls": lambda lake, path: lake.ls(path),
    "find": lambda lake, path: lake.fs.find(path),
    "glob": lambda lake, path: lake.fs.glob(f"{path}/*.parquet"),
    "walk": lambda lake, path: list(lake.fs.walk(path)),
    "open": lambda lake, path: lake.fs.open(f"{path}/export.csv").read(),
    "dataset": lambda lake, path: lake.dataset(path).to_table(),
}


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize(
    ("path", "kind", "reason"),
    [
        ("sales/tags/audted", FileNotFoundError, '"audited"'),
        ("sales/current/nosuch", FileNotFoundError, "nosuch"),
        ("sales/where.régin.eq.eu", ValueError, '"régin".*"region"'),
        ("maintained/snapshots/1", OSError, f"Errno {errno.ESTALE}"),
    ],
)
def test_a_wrong_path(lake, look, path, kind, reason):
    with pytest.raises(kind, match=reason):
        LOOKS[look](lake, path)


@pytest.mark.parametrize("look", LOOKS)
def test_a_table_that_lost_its_manifests(tables, tmp_path, look):
    table = shutil.copytree(tables / "sales", tmp_path / "sales", ignore=shutil.ignore_patterns("*-m0.avro"))
    with icebergfs.connect(table) as lake, pytest.raises(OSError, match=r"m0\.avro"):
        LOOKS[look](lake, "current")


def test_only_a_missing_path_does_not_exist(lake):
    assert lake.fs.isdir("sales/select.id") and lake.fs.isfile("sales/count.txt") and lake.ls("empty/current") == []
    assert not lake.fs.exists("sales/nosuch") and not lake.fs.exists("sales/count.txt/below")
    with pytest.raises(ValueError):
        lake.fs.exists("sales/where.nosuch.eq.1")
    with pytest.raises(ValueError, match="name a table"):
        lake.dataset("sales/tags")
    with pytest.raises(IsADirectoryError):
        lake.fs.open("sales/current")


def test_what_is_not_allowed(lake, properties, orders):
    for change in lambda: lake.fs.pipe("sales/new", b""), lambda: lake.fs.rm("sales"), lambda: lake.fs.mkdir("new"):
        with pytest.raises(PermissionError, match="only reads"):
            change()
    with pytest.raises(PermissionError, match="allow-path"):
        icebergfs.connect("prod:", properties=properties).dataset("shop/orders")


@pytest.mark.parametrize(
    ("below", "flags", "kind", "reason"),
    [
        ("nosuch", {}, FileNotFoundError, "nosuch"),
        ("sales/current", {}, FileNotFoundError, "--path current"),
        ("sales", {"path": "nosuch"}, FileNotFoundError, "nosuch"),
        ("sales", {"max_memory": "lots"}, ValueError, "512M"),
        ("sales", {"nosuch": 1}, ValueError, "unknown flag: --nosuch"),
        ("sales", {"anonymous": True}, ValueError, "private"),
        ("sales", {"property": "token=hush"}, ValueError, "properties="),
    ],
)
def test_a_source_that_does_not_open(tables, below, flags, kind, reason):
    with pytest.raises(kind, match=reason):
        icebergfs.connect(tables / below, **flags)


def test_a_caveat_is_logged(orders, caplog):
    with icebergfs.connect(orders.location()) as lake:
        lake.ls("current")
    assert "WARNING" in caplog.text and "commit may have failed" in caplog.text
