"""The tree as an fsspec filesystem."""

import errno
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from . import _server
from ._s3 import Client, Entry

Info = dict[str, Any]

_FILTER = re.compile(r"(^|/)where[.=]")
_CHOSEN_FORM = re.compile(r"/(parquet|csv|csv\.gz|jsonl|raw)(/|$)")


class IcebergFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """The paths of a mount of source, read-only. With no source, the first name of each path is a catalog.

    It takes the arguments of `icebergfs.connect`. Filesystems that were given the same ones share a server.

    fsspec takes most failures for "nothing is there". Here only a missing path is that, and the rest are raised.
    """

    protocol = "icebergfs"
    cachable = False  # fsspec's cache goes by the arguments alone, whose meaning a chdir can change

    def __init__(
        self, source: str | os.PathLike[str] = "", *, properties: Mapping[str, object] | None = None, **flags: object
    ) -> None:
        super().__init__()
        below = flags.pop("path", None)
        self._recipe = _server.Recipe.of(os.fspath(source), properties or {}, flags)
        self._closed = False
        if below:  # resolved once, or a worker's server would follow its links to a later commit
            whole = self._recipe.unshared()
            try:
                real = _server.client_for(whole).stat(str(below).strip("/")).key
            finally:
                _server.stop(whole)
            self._recipe = replace(self._recipe, flags=(*self._recipe.flags, f"--path={real}"))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), {"_recipe": self._recipe, "_fs_token_": self._fs_token_}

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        names = super()._strip_protocol(path).split("/")
        return "/".join(name for name in names if name not in ("", "."))

    def _locate(self, path: str) -> tuple[Client, str, str]:
        """Returns the client for a path, the path's start that chose it, and the key that is left."""
        if self._closed:
            raise ValueError("the lake is closed")
        path = self._strip_protocol(path)
        if self._recipe.source:
            return _server.client_for(self._recipe), "", path
        catalog, _, key = path.partition("/")
        if not catalog:
            raise ValueError('name a catalog, as in icebergfs://prod/, or give storage_options={"source": "./sales"}')
        return _server.client_for(replace(self._recipe, source=f"{catalog}:")), f"{catalog}/", key

    def info(self, path: str, **kwargs: Any) -> Info:
        try:
            return self._stat(path)
        except FileNotFoundError as error:
            # pyarrow, and so pandas, raises another in its place, with no reason. It also probes for _metadata.
            if not path.endswith("_metadata"):
                _server.log.warning("%s", error)
            raise

    def _stat(self, path: str) -> Info:
        client, _, key = self._locate(path)
        return _info(self._strip_protocol(path), client.stat(key))

    def modified(self, path: str) -> datetime:
        client, _, key = self._locate(path)
        return datetime.fromtimestamp(_file_at(client, key).mtime, UTC)

    def _is(self, path: str, *types: str) -> bool:
        try:
            return self._stat(path)["type"] in types
        except (FileNotFoundError, NotADirectoryError):
            return False

    def exists(self, path: str, **kwargs: Any) -> bool:
        return self._is(path, "file", "directory")

    def isdir(self, path: str) -> bool:
        return self._is(path, "directory")

    def isfile(self, path: str) -> bool:
        return self._is(path, "file")

    def _list(self, path: str, recursive: bool) -> list[Info]:
        client, start, key = self._locate(path)
        entries = list(client.entries(key, recursive))
        if not entries and (itself := client.stat(key)).etag:  # which fails if the path is missing
            return [_info(start + key, itself)]
        if _FILTER.search(key) and not _CHOSEN_FORM.search(key) and any(entry.etag for entry in entries):
            advice = "may hold rows that do not match: for exactly the matching rows, read parquet/ below it"
            warnings.warn(f"the files of {key!r} {advice}", stacklevel=3)
        return [_info(start + entry.key, entry) for entry in entries]

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        infos = self._list(path, recursive=False)
        return infos if detail else [info["name"] for info in infos]

    def walk(
        self, path: str, maxdepth: int | None = None, topdown: bool = True, on_error: Any = "raise", **kwargs: Any
    ) -> Iterator[Any]:
        yield from super().walk(path, maxdepth, topdown, on_error, **kwargs)

    def find(
        self, path: str, maxdepth: int | None = None, withdirs: bool = False, detail: bool = False, **kwargs: Any
    ) -> Any:
        """With no maxdepth, this is the server's recursive listing, which is of one snapshot and has each row once."""
        if maxdepth is not None:
            return super().find(path, maxdepth, withdirs, detail, **kwargs)
        top = self._strip_protocol(path)
        found = {info["name"]: info for info in self._list(top, recursive=True)}
        for name in list(found) if withdirs else []:
            while name != top and (name := self._parent(name)) and name not in found:
                found[name] = _info(name, Entry(name))
        return dict(sorted(found.items())) if detail else sorted(found)

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any) -> bytes:
        client, _, key = self._locate(path)
        if start is None and end is None:
            return client.read(key)
        file = _file_at(client, key)
        return client.read_range(file, *slice(start, end).indices(file.size)[:2])

    def _open(self, path: str, mode: str = "rb", **kwargs: Any) -> "_File":
        if mode != "rb":
            self._refuse_change(path)
        # A reader of Parquet asks for just the chunks that it needs, and to read past them would build others.
        kwargs.setdefault("cache_type", "none" if path.endswith(".parquet") else "readahead")
        return _File(self, path, **kwargs)

    def _refuse_change(self, path: str, *args: Any, **kwargs: Any) -> None:
        raise PermissionError(errno.EROFS, "icebergfs only reads", path)

    mkdir = makedirs = rmdir = rm = rm_file = cp_file = mv = _refuse_change


class _File(AbstractBufferedFile):  # type: ignore[misc]
    """Stays on the version that it opened, as a file of a mount does."""

    def __init__(self, fs: IcebergFileSystem, path: str, **kwargs: Any) -> None:
        client, _, key = fs._locate(path)
        self._version = _file_at(client, key)
        super().__init__(fs, path, **{**kwargs, "size": self._version.size})

    def __reduce__(self) -> tuple[Any, ...]:
        start = self.fs._locate(self.path)[1]
        return self.fs.open, (start + self._version.key,), {"loc": self.loc, "_version": self._version}

    def _fetch_range(self, start: int, end: int) -> bytes:
        client: Client = self.fs._locate(self.path)[0]
        return client.read_range(self._version, start, end)


def _file_at(client: Client, key: str) -> Entry:
    entry = client.stat(key)
    if not entry.etag:
        raise IsADirectoryError(errno.EISDIR, "this is a directory: name a file in it, such as export.csv", key)
    return entry


def _info(name: str, entry: Entry) -> Info:
    if not entry.etag:
        return {"name": name, "type": "directory", "size": 0}
    return {"name": name, "type": "file", "size": entry.size, "mtime": entry.mtime, "ETag": entry.etag}
