"""Starts and ends the private servers of this process.

A server's standard input is a pipe that only this process holds, and it exits when that closes. So it ends with
Python however Python ends, and needs no signal: it has a process group of its own, which Ctrl-C does not reach.

A forked or spawned worker starts its own server from the same Recipe. No key then leaves its process, and a worker
depends neither on its parent's life nor on its machine.
"""

import atexit
import collections
import contextlib
import importlib.metadata
import json
import logging
import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, cast

from ._s3 import Client, error_of

log = logging.getLogger("icebergfs")

_PROGRAM = "icebergfs.exe" if sys.platform == "win32" else "icebergfs"
_ERRNO_OF_STATUS = {2: "EINVAL", 75: "EAGAIN"}
_WARNING = re.compile(r"time=\S+ level=WARN (?!msg=failed )")  # a failed request is raised instead
_PATIENCE = 1  # seconds for a server to end by itself; it would wait five for readers that have given up

# These would let others in, or change how this module reaches its server.
_FLAGS_OF_A_PUBLIC_SERVER = {"listen", "bucket", "anonymous", "key_file", "keys", "cleartext", "tls_cert", "tls_key"}


@dataclass(frozen=True)
class Recipe:
    """All that it takes to start the same server in another process."""

    source: str
    flags: tuple[str, ...]
    properties: tuple[str, ...] = field(repr=False)
    directory: str  # in which relative paths have their meaning
    owner: str = ""  # sets apart a server that is not to be shared

    @classmethod
    def of(cls, source: str, properties: Mapping[str, object], flags: Mapping[str, object]) -> "Recipe":
        source = os.path.expanduser(source)
        if ":" not in source and os.path.exists(source):
            source = os.path.abspath(source)
        words = [word for name, value in sorted(flags.items()) for word in _spell(name, value)]
        return cls(source, tuple(words), tuple(f"{key}={value}" for key, value in properties.items()), os.getcwd())

    def unshared(self) -> "Recipe":
        return replace(self, owner=secrets.token_hex(8))


def _spell(name: str, value: object) -> list[str]:
    if name.replace("-", "_") in _FLAGS_OF_A_PUBLIC_SERVER:
        raise ValueError(f"{name}: this server is private; to let others in, run `icebergfs serve`")
    if name in ("p", "property"):
        raise ValueError(f'{name}: write properties={{"s3.region": "eu-west-1"}}, which stays out of `ps`')
    values = value if isinstance(value, list | tuple) else [value]
    return [f"--{name.replace('_', '-')}={os.path.expanduser(str(each))}" for each in values if each is not None]


def _program() -> str:
    """Prefers the binary of this module's wheel, since a notebook's kernel seldom has its own on the PATH."""
    places = [Path(__file__).parent.parent / "bin" / _PROGRAM]  # where `pip install --target` puts it
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        places += [Path(file.locate()) for file in importlib.metadata.files("icebergfs") or [] if file.name == _PROGRAM]
    found = next((str(place) for place in places if place.is_file()), None) or shutil.which(_PROGRAM)
    if not found:
        raise RuntimeError("the program icebergfs is neither installed with this module nor on the PATH")
    return found


class _Server:
    def __init__(self, recipe: Recipe) -> None:
        # A name of its own keeps two lakes apart in one DuckDB, and a URL that strays from naming a real bucket.
        bucket = f"icebergfs-{secrets.token_hex(8)}"
        words = ["serve", *recipe.flags, "--listen=127.0.0.1:0", f"--bucket={bucket}", "--until-stdin-closes"]
        # With no key given, the server makes one and prints it. It reads the properties as its own daemon does.
        handover = {"ICEBERGFS_ACCESS_KEY_ID": "", "ICEBERGFS_SECRET_ACCESS_KEY": "", "ICEBERGFS_DAEMON": "foreground"}
        self.process = subprocess.Popen(
            [_program(), *words, "--", recipe.source],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=recipe.directory if os.path.isdir(recipe.directory) else None,
            env={**os.environ, **handover, "NOTIFY_SOCKET": ""},
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        pipes = self.process.stdin, self.process.stdout, self.process.stderr
        self._lifeline, self._output, self._errors = cast(tuple[IO[bytes], ...], pipes)
        self._last_lines: collections.deque[str] = collections.deque(maxlen=20)
        self._relay = threading.Thread(target=self._relay_log, name="icebergfs log", daemon=True)
        self._relay.start()
        try:
            with contextlib.suppress(OSError):  # it has refused its flags already
                self._lifeline.write(json.dumps({"Tree": {"Properties": recipe.properties}}).encode())
            self.client = self._await_settings(bucket)
        except BaseException:
            self.process.kill()
            self._end()
            raise

    def _await_settings(self, bucket: str) -> Client:
        printed = ""
        for line in self._output:
            printed += line.decode()
            if found := re.search(r"URL=http://(\S+).*KEY_ID=(\S+) AWS_SECRET_ACCESS_KEY=(\S+)\s", printed, re.DOTALL):
                return Client(found[1], bucket, key_id=found[2], secret=found[3])
        status = self.process.wait()
        self._relay.join()
        kind = printed.removeprefix("Errno").strip() or _ERRNO_OF_STATUS.get(status, "EIO")
        reason = "\n".join(line for line in self._last_lines if not line.startswith("time="))
        raise error_of(kind, reason.removeprefix("icebergfs: ") or f"icebergfs serve ended with {status}")

    def _relay_log(self) -> None:
        with self._errors:
            for raw in self._errors:
                line = raw.decode(errors="replace").rstrip()
                self._last_lines.append(line)
                log.log(logging.WARNING if _WARNING.match(line) else logging.INFO, "%s", line)

    def let_go(self) -> None:
        self.client.close()
        self._lifeline.close()

    def stop(self) -> None:
        self.client.close()
        self._end()

    def _end(self) -> None:
        self._lifeline.close()
        try:
            self.process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._output.close()


_running: dict[Recipe, _Server] = {}
_starting = threading.Lock()


def client_for(recipe: Recipe) -> Client:
    """Returns the client of this process's server for a recipe. It starts one if there is none, or if that has died."""
    server = _running.get(recipe)
    if server is None or server.process.poll() is not None:
        with _starting:
            if _running.get(recipe) is server:
                stop(recipe)
                _running[recipe] = _Server(recipe)
            server = _running[recipe]
    return server.client


def stop(recipe: Recipe) -> None:
    if server := _running.pop(recipe, None):
        server.stop()


@atexit.register
def _stop_all() -> None:
    for recipe in list(_running):
        stop(recipe)


def _leave_servers_to_parent() -> None:
    for server in _running.values():
        server.let_go()
        server.process.poll()  # which finds that it is no child of ours
    _running.clear()
    _starting.release()


if sys.platform != "win32":
    # A fork waits for a server that is starting, or it would keep a copy of that one's pipe.
    os.register_at_fork(
        before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_leave_servers_to_parent
    )
