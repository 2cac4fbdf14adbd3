"""The server is private, and lives just as long as it is wanted."""

import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.dataframe as dd
import icebergfs
import polars as pl
import pytest


def read(path):
    try:
        return path.read_bytes()
    except OSError:  # the process has ended
        return b""


def process_of(url):
    """Returns the directory in /proc of the server whose bucket a URL names, or None."""
    bucket = url.split("/")[2].encode()
    return next((file.parent for file in Path("/proc").glob("[0-9]*/cmdline") if bucket in read(file)), None)


def ends(url):
    deadline = time.monotonic() + 60
    while process_of(url) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not process_of(url)


def test_it_wants_its_key_and_shows_no_secret(tables, monkeypatch):
    monkeypatch.setenv("ICEBERGFS_ACCESS_KEY_ID", "shared")
    monkeypatch.setenv("ICEBERGFS_SECRET_ACCESS_KEY", "known-to-others")
    with icebergfs.connect(tables, properties={"token": "hush"}) as lake, icebergfs.connect(tables) as other:
        options, process = lake.storage_options, process_of(lake.url())
        secret = options["aws_secret_access_key"]
        assert secret not in ("known-to-others", other.storage_options["aws_secret_access_key"])
        shown = read(process / "cmdline") + read(process / "environ")
        assert b"serve" in shown and b"hush" not in shown and secret.encode() not in shown + pickle.dumps(lake)
        with pytest.raises(urllib.error.HTTPError, match="403"):
            url = lake.url("sales/count.txt").replace("s3:/", options["aws_endpoint_url"])
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url)


def test_polars_ignores_the_users_own_s3_and_proxy(tables, lake, monkeypatch):
    with icebergfs.connect(tables) as fresh:
        for name in "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "HTTP_PROXY", "http_proxy":
            monkeypatch.setenv(name, lake.storage_options["aws_endpoint_url"])  # which would refuse
        for name, value in {"NO_PROXY": "", "no_proxy": "", "AWS_SKIP_SIGNATURE": "true"}.items():
            monkeypatch.setenv(name, value)
        files = fresh.url("sales/current/*.parquet")
        assert len(pl.read_parquet(files, storage_options=fresh.storage_options)) == 500


def test_it_ends_when_closed_or_forgotten(tables):
    with icebergfs.connect(tables) as lake:
        url = lake.url()
    assert not process_of(url)
    with pytest.raises(ValueError, match="closed"):
        lake.fs.ls("")
    lake = icebergfs.connect(tables)
    url, dataset = lake.url(), lake.dataset("sales")
    del lake
    assert dataset.count_rows() == 500 and process_of(url)
    del dataset
    gc.collect()
    assert ends(url)


def test_one_that_died_is_started_again(tables):
    with icebergfs.connect(tables) as lake:
        url = lake.url()
        pid = int(process_of(url).name)
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert lake.ls("sales/tags") == ["audited"]


def test_it_survives_ctrl_c_and_ends_at_kill_9_though_a_fork_lives_on(tables):
    script = """if True:
        import os, signal, sys, time, icebergfs
        lake = icebergfs.connect(sys.argv[1])
        print(lake.url(), flush=True)
        try:
            os.killpg(0, signal.SIGINT)
            time.sleep(60)
        except KeyboardInterrupt:
            time.sleep(0.2)
        lake.ls()
        url = lake.url()
        if not os.fork():
            print(url, flush=True)
        sys.stdin.read()
    """
    words = [sys.executable, "-c", script, tables]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0) as python:
        before, after = python.stdout.readline(), python.stdout.readline()
        assert before == after and process_of(after)
        python.kill()
        assert ends(after)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_read_through_a_filesystem(lake, method):
    url, workers = lake.url(), multiprocessing.get_context(method)
    with workers.Pool(2) as pool:
        assert pool.starmap(type(lake.fs).cat_file, [(lake.fs, "sales/count.txt")] * 4) == [b"500\n"] * 4
    worker = workers.Process(target=lake.close)  # a fork is given the lake itself, and no copy
    worker.start()
    worker.join()
    assert worker.exitcode == 0 and lake.url() == url and process_of(url)


def test_dasks_processes_read_a_url(tables):
    frame = dd.read_parquet("icebergfs://equality_deletes/current", storage_options={"source": tables})
    assert len(frame.compute(scheduler="processes", num_workers=1)) == 504


def test_threads_share_one_server(tables):
    def look(n):
        fs = icebergfs.IcebergFileSystem(tables, max_memory="300M")
        return fs.cat_file(f"sales/limit.{n}/count.txt")

    with ThreadPoolExecutor(8) as threads:
        assert [int(count) for count in threads.map(look, range(1, 65))] == list(range(1, 65))
    flag = b"--max-memory=300M"
    assert sum(flag in read(file) and bytes(tables) in read(file) for file in Path("/proc").glob("[0-9]*/cmdline")) == 1
