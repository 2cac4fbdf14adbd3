"""A source, and the ways to hand its paths to pyarrow, Polars and DuckDB."""

import os
import re
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from . import _server
from ._filesystem import IcebergFileSystem
from ._s3 import REGION, Client

if TYPE_CHECKING:
    import duckdb
    import pyarrow.dataset


def connect(
    source: str | os.PathLike[str], *, properties: Mapping[str, object] | None = None, **flags: object
) -> "Lake":
    """Opens a table, a warehouse or a catalog, such as "./sales", "s3://lake/shop" or "prod:".

    properties are those of -p. The other flags of `icebergfs serve` are keywords, and a list repeats one:

        connect("prod:", max_memory="1G", exact_sizes=True, allow_path=["/data"], properties={"token": token})
    """
    if not os.fspath(source):
        raise ValueError("the source is empty: give a table, a warehouse or a catalog")
    return Lake(IcebergFileSystem(source, properties=properties, **flags))


class Lake:
    """What `connect` returns. Its server ends at `close`, or once the lake, its fs and its datasets are gone."""

    def __init__(self, fs: IcebergFileSystem) -> None:
        self.fs = fs
        fs._recipe = fs._recipe.unshared()
        self._stop = weakref.finalize(fs, _server.stop, fs._recipe)
        self._client()  # so that a source which does not open fails here

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lake, (self.fs,)

    def close(self) -> None:
        self.fs._closed = True
        self._stop()

    def _client(self) -> Client:
        return self.fs._locate("")[0]

    def ls(self, path: str = "") -> list[str]:
        """Returns the names in a directory, as `ls` does. `fs.ls` gives whole paths, with sizes."""
        return sorted(name.rpartition("/")[2] for name in self.fs.ls(path, detail=False))

    def pin(self, path: str = "") -> str:
        """Returns a path that stays on the snapshot which this one shows now. A table stands for its current."""
        client, _, key = self.fs._locate(path)
        try:
            return client.stat(_join(key, "snapshot.txt")).key.rpartition("/")[0]
        except (FileNotFoundError, NotADirectoryError, ValueError):  # it is no view, but perhaps a file or a range
            return client.stat(key).key

    def dataset(self, path: str = "") -> "pyarrow.dataset.Dataset":
        """Returns exactly the rows of a view or of a range of changes, pinned. Its files are built as they are read."""
        import pyarrow.dataset
        import pyarrow.fs

        files = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(self.fs))
        parquet = pyarrow.dataset.ParquetFileFormat()
        view = re.sub(r"(^|/)(export\.)?parquet$", "", self.pin(path))
        if not self.fs.exists(schema_file := _join(view, "limit.0/export.parquet")):
            raise ValueError(f"{path!r} has no rows of its own: name a table, or a view such as tags/audited")
        no_rows = parquet.make_fragment(schema_file, files)
        # Each file may shred a variant in its own way, which no one schema fits. An export has it whole.
        names = [] if "(Variant" in str(no_rows.metadata.schema) else self._whole_files(view) or self._parts(view)
        fragments = [parquet.make_fragment(name, files) for name in names or [_join(view, "export.parquet")]]
        return pyarrow.dataset.FileSystemDataset(fragments, no_rows.physical_schema, parquet, files)

    def _whole_files(self, view: str) -> list[str]:
        """These are built a column at a time, unlike parts, but are exact only where nothing narrows a snapshot."""
        names = self._lines(_join(view, "files.txt")) if view.split("/")[-2:-1] == ["snapshots"] else []
        return names if all(name.endswith(".parquet") for name in names) else []

    def _parts(self, view: str) -> list[str]:
        try:
            return self._lines(_join(view, "parquet/files.txt"))
        except (FileNotFoundError, ValueError):  # changes and limits have none
            return []

    def _lines(self, key: str) -> list[str]:
        return self._client().read(key).decode().split("\n")[:-1]

    def url(self, path: str = "") -> str:
        """Returns the s3:// URL of a path, for Polars with `storage_options` and for DuckDB after `attach`."""
        return f"s3://{self._client().bucket}/{path.lstrip('/')}"

    @property
    def storage_options(self) -> dict[str, str]:
        """The settings with which Polars reads a `url`. They hold the server's key."""
        client = self._client()
        endpoint = f"http://{client.address}"
        return {
            "aws_endpoint_url": endpoint,
            "aws_region": REGION,
            "aws_access_key_id": client.key_id,
            "aws_secret_access_key": client.secret,
            "aws_allow_http": "true",
            # The rest only override what the user's variables may say of their own S3 and proxy.
            "aws_endpoint_url_s3": endpoint,
            "aws_virtual_hosted_style_request": "false",
            "aws_skip_signature": "false",
            "proxy_url": endpoint,
            "proxy_excludes": "127.0.0.1",
        }

    def attach(self, connection: "duckdb.DuckDBPyConnection") -> None:
        """Lets a DuckDB database read this lake's URLs, through its extension httpfs. Other buckets are left alone."""
        client = self._client()
        connection.execute(
            f'CREATE OR REPLACE TEMPORARY SECRET "{client.bucket}" '
            "(TYPE s3, SCOPE ?, ENDPOINT ?, REGION ?, KEY_ID ?, SECRET ?, URL_STYLE 'path', USE_SSL false)",
            [self.url(), client.address, REGION, client.key_id, client.secret],
        )


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}".lstrip("/")
