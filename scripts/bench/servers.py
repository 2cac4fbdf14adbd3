"""Servers and rival mounts on loopback, each stopped as its block ends."""

import functools
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import BINARY, ROOT, TOOLS, Word, command, require

KEY, SECRET, REGION, BUCKET = "testadmin", "testsecret", "us-east-1", "warehouse"
AZURE_ACCOUNT, AZURE_KEY = "acct", "dGVzdHNlY3JldA=="


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(*words: Word, ready: Callable[[], object], env: Mapping[str, str] | None = None) -> Iterator[None]:
    """Runs a program, and waits until ready returns something true instead of raising OSError."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(words, stdout=log, stderr=log, env={**os.environ, **(env or {})})
        try:
            deadline = time.monotonic() + 240
            while not holds(ready):
                log.seek(0)
                require(process.poll() is None and time.monotonic() < deadline, f"{words}: {log.read()[-4000:]!r}")
                time.sleep(0.05)
            yield
        finally:
            process.terminate()
            process.wait()


def holds(condition: Callable[[], object]) -> bool:
    try:
        return bool(condition())
    except OSError:
        return False


def fetch(url: str) -> str:
    with urllib.request.urlopen(url, timeout=10) as response:
        return str(response.read().decode())


def listening(port: int) -> bool:
    with socket.create_connection(("127.0.0.1", port), timeout=1):
        return True


@contextmanager
def minio(home: Path) -> Iterator[str]:
    """Yields the endpoint of an S3 server."""
    address = f"127.0.0.1:{free_port()}"
    env = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    words: list[Word] = [TOOLS / "minio/bin/minio", "server", "--certs-dir", home / "certs", "--address", address]
    with running(*words, home / "data", env=env, ready=lambda: fetch(f"http://{address}/minio/health/cluster") == ""):
        yield f"http://{address}"


@dataclass(frozen=True)
class Proxy:
    url: str

    def counts(self) -> tuple[int, int]:
        """The requests and the bytes that have passed so far."""
        requests, size = fetch(f"{self.url}/.counts").split()
        return int(requests), int(size)


@functools.cache
def proxy_program() -> Path:
    program = BINARY.with_name("faultproxy")
    command("go", "build", "-o", program, "./internal/testing/storagetest/faultproxy", cwd=ROOT)
    return program


@contextmanager
def proxy(target: str, milliseconds: int) -> Iterator[Proxy]:
    """Yields a proxy that delays each request."""
    words: list[Word] = [proxy_program(), "-target", target, "-latency", f"{milliseconds}ms"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Proxy(process.stdout.readline().strip())
        finally:
            process.terminate()


@contextmanager
def azurite() -> Iterator[str]:
    """Yields the address of an emulator of Azure Storage, with the account AZURE_ACCOUNT."""
    port = free_port()
    words: list[Word] = [TOOLS / "azurite/node_modules/.bin/azurite-blob", "--blobHost", "127.0.0.1"]
    words += ["--blobPort", str(port), "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
    env = {"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"}
    with running(*words, "--silent", env=env, ready=lambda: listening(port)):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def gcs() -> Iterator[str]:
    """Yields the endpoint of an emulator of Google Cloud Storage."""
    port = free_port()
    # As it comes, it serves one request at a time, and rclone's parallel streams then wait for each other for ever.
    threaded = """
import http.server, runpy
http.server.HTTPServer = http.server.ThreadingHTTPServer
http.server.HTTPServer.request_queue_size = 128
runpy.run_module("gcp_storage_emulator", run_name="__main__")"""
    words: list[Word] = [sys.executable, "-c", threaded, "start", "-H", "127.0.0.1", "--port", str(port)]
    with running(*words, "-M", "-q", ready=lambda: listening(port)):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def peer_mount(scratch: Path, words: Callable[[Path], list[Word]]) -> Iterator[Path]:
    """Yields a new mount point, on which the command that words gives for it has mounted."""
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        path = Path(home, "mount")
        path.mkdir()
        env = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        try:
            with running(*words(path), env=env, ready=lambda: os.path.ismount(path)):
                yield path
        finally:
            subprocess.run(["fusermount3", "-uzq", path], check=False)


def rclone(remote: str, options: list[str], scratch: Path) -> AbstractContextManager[Path]:
    """A new mount of the bucket, through the rclone backend that remote names."""
    program: list[Word] = [TOOLS / "peers/bin/rclone", "mount", "--read-only", "--config", "", *options]
    return peer_mount(scratch, lambda path: [*program, f":{remote}:{BUCKET}", path, "--cache-dir", path.parent / "c"])


def rival(name: str, options: list[str], endpoint: str, scratch: Path) -> AbstractContextManager[Path]:
    """A new mount of the S3 bucket, by s3fs or rclone."""
    if name == "rclone":
        s3 = ["--s3-provider=Minio", "--s3-env-auth", f"--s3-endpoint={endpoint}", f"--s3-region={REGION}"]
        return rclone("s3", s3 + options, scratch)
    program: list[Word] = [TOOLS / "peers/bin/s3fs", BUCKET]
    settings = f"ro,url={endpoint},endpoint={REGION},use_path_request_style"
    return peer_mount(scratch, lambda path: [*program, path, "-f", "-o", f"{settings},tmpdir={path.parent}", *options])


@dataclass(frozen=True)
class Hadoop:
    uri: str
    java: list[str]

    def shell(self, *words: Word) -> list[Word]:
        """The command that `hdfs dfs` runs."""
        return [*self.java, "org.apache.hadoop.fs.FsShell", *words]


@contextmanager
def hdfs(home: Path) -> Iterator[Hadoop]:
    """Yields a cluster of one NameNode and one DataNode."""
    port, data_port = free_port(), free_port()
    uri = f"hdfs://127.0.0.1:{port}"
    site = {"fs.defaultFS": uri, "hadoop.tmp.dir": home / "data", "dfs.replication": 1}
    site |= {"dfs.datanode.hostname": "127.0.0.1", "dfs.datanode.ipc.address": f"127.0.0.1:{data_port}"}
    site["dfs.datanode.http.internal-proxy.port"] = free_port()
    for name in "dfs.namenode.http-address", "dfs.datanode.address", "dfs.datanode.http.address":
        site[name] = f"127.0.0.1:{free_port()}"
    text = "".join(f"<property><name>{name}</name><value>{value}</value></property>" for name, value in site.items())
    home.mkdir()
    for name in "core-site.xml", "hdfs-site.xml":
        (home / name).write_text(f"<configuration>{text}</configuration>")
    spark = next(TOOLS.glob("venv/lib/python3*/site-packages/pyspark/jars"))
    java = ["java", f"-Djava.io.tmpdir={home}", "-cp", f"{home}:{TOOLS}/hadoop/*:{spark}/*"]
    server = "org.apache.hadoop.hdfs.server"
    command(*java, f"{server}.namenode.NameNode", "-format", "-nonInteractive")
    hadoop = Hadoop(uri, java)

    def has_room() -> bool:
        return listening(data_port) and command(*hadoop.shell("-df", "/")).output.split()[-2] != "0"

    with (
        running(*java, f"{server}.namenode.NameNode", ready=lambda: listening(port)),
        running(*java, f"{server}.datanode.DataNode", ready=has_room),
    ):
        yield hadoop


@contextmanager
def rest_catalog(database: Path, s3: str) -> Iterator[str]:
    """Yields the uri of Apache Iceberg's REST fixture, over the catalog "prod" of a SQLite file."""
    port, jars, classes = free_port(), f"{TOOLS}/rest/*", database.parent / "classes"
    source = ROOT / "internal/testing/servertest/testdata/RestServer.java"
    command("javac", "-proc:none", "-cp", jars, "-d", classes, source)
    env = {"CATALOG_TYPE": "jdbc", "CATALOG_URI": f"jdbc:sqlite:{database}", "CATALOG_WAREHOUSE": f"s3://{BUCKET}"}
    env["CATALOG_IO__IMPL"] = "org.apache.iceberg.aws.s3.S3FileIO"
    env |= {"CATALOG_S3_ENDPOINT": s3, "CATALOG_S3_PATH__STYLE__ACCESS": "true", "CATALOG_CLIENT_REGION": REGION}
    env |= {
        "CATALOG_S3_ACCESS__KEY__ID": KEY,
        "CATALOG_S3_SECRET__ACCESS__KEY": SECRET,
        "CATALOG_S3_SESSION__TOKEN": "",
    }
    java = ["java", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{classes}:{jars}"]
    with running(*java, "org.apache.iceberg.rest.RestServer", str(port), env=env, ready=lambda: listening(port)):
        yield f"http://127.0.0.1:{port}"
