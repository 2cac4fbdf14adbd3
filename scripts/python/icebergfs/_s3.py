"""The three S3 requests that the module makes, and their errors as Python's own."""

import ast
import errno
import hashlib
import hmac
import http.client
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote, unquote, urlencode
from xml.etree import ElementTree

REGION = "us-east-1"

# For a refusal of the request itself. A failure of the tree names its own errno.
_ERRNO_OF_STATUS = {400: "EINVAL", 403: "EACCES", 412: "ESTALE", 503: "EAGAIN"}


def error_of(kind: str, reason: str, path: str | None = None) -> Exception:
    """Returns the exception for the name of an errno. OSError picks its own subclass, such as PermissionError."""
    if kind == "EINVAL":
        return ValueError(f"{reason}: {path!r}" if path else reason)
    make = ConnectionError if kind == "EAGAIN" else OSError
    return make(getattr(errno, kind, errno.EIO), reason, path)


@dataclass(frozen=True)
class Entry:
    """A file, or with no etag a folder."""

    key: str
    size: int = 0
    etag: str = ""
    mtime: float = 0


class Client:
    """Safe for many threads. No request has a time limit, since the server may have to build a file first."""

    def __init__(self, address: str, bucket: str, key_id: str, secret: str) -> None:
        self.address, self.bucket, self.key_id, self.secret = address, bucket, key_id, secret
        self._idle: list[http.client.HTTPConnection] = []

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def stat(self, key: str) -> Entry:
        """Returns what a key leads to, under its real path, which has no link in it."""
        if not key:
            return Entry("")
        response, body = self._send("HEAD", key, {}, {})
        real = unquote(response.headers.get("X-Icebergfs-Real-Path", "")).strip("/")
        if response.headers["X-Icebergfs-Errno"] == "EISDIR":
            return Entry(real)
        _check(response, body, key)
        modified = parsedate_to_datetime(response.headers["Last-Modified"]).timestamp()
        return Entry(real, int(response.headers["Content-Length"]), response.headers["ETag"], modified)

    def read(self, key: str) -> bytes:
        response, body = self._send("GET", key, {}, {})
        _check(response, body, key)
        return body

    def read_range(self, file: Entry, start: int, end: int) -> bytes:
        """Reads from that very version of a file, or fails."""
        if start >= min(end, file.size):
            return b""
        response, body = self._send("GET", file.key, {}, {"Range": f"bytes={start}-{end - 1}", "If-Match": file.etag})
        _check(response, body, file.key)
        return body

    def entries(self, folder: str, recursive: bool) -> Iterator[Entry]:
        """Lists a folder. All the pages are of one snapshot."""
        query = {"list-type": "2", "encoding-type": "url", "prefix": folder and f"{folder}/"}
        if not recursive:
            query["delimiter"] = "/"
        while True:
            response, body = self._send("GET", "", query, {})
            _check(response, body, folder)
            page = ElementTree.fromstring(body)
            for prefix in page.iterfind("{*}CommonPrefixes/{*}Prefix"):
                yield Entry(unquote(prefix.text or "").rstrip("/"))
            for file in page.iterfind("{*}Contents"):
                key, size, etag, at = (
                    file.findtext("{*}" + tag, "") for tag in ("Key", "Size", "ETag", "LastModified")
                )
                yield Entry(unquote(key), int(size), etag, datetime.fromisoformat(at).timestamp())
            query["continuation-token"] = page.findtext("{*}NextContinuationToken", "")
            if not query["continuation-token"]:
                return

    def _send(
        self, method: str, key: str, query: Mapping[str, str], headers: Mapping[str, str]
    ) -> tuple[http.client.HTTPResponse, bytes]:
        path = quote(f"/{self.bucket}/{key}")
        parameters = urlencode(sorted(query.items()), quote_via=quote)
        headers = {**headers, **self._signature(method, path, parameters)}
        while True:
            try:
                connection, was_idle = self._idle.pop(), True
            except IndexError:
                connection, was_idle = http.client.HTTPConnection(self.address), False
            try:
                connection.request(method, f"{path}?{parameters}", headers=headers)
                response = connection.getresponse()
                body = response.read()
            except BaseException as error:  # after Ctrl-C too, the rest of an answer would pass for the next
                connection.close()
                if was_idle and isinstance(error, ConnectionError):  # the server closes idle connections
                    continue
                if isinstance(error, http.client.IncompleteRead):
                    reason = "the read failed part way, and .icebergfs/errors.log says why"
                    raise error_of("EIO", reason, key) from error
                raise
            self._idle.append(connection)
            return response, body

    def _signature(self, method: str, path: str, parameters: str) -> dict[str, str]:
        """Returns the headers of AWS Signature Version 4."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope, payload = f"{now[:8]}/{REGION}/s3/aws4_request", "UNSIGNED-PAYLOAD"
        headers = {"host": self.address, "x-amz-content-sha256": payload, "x-amz-date": now}
        names, lines = ";".join(headers), "".join(f"{name}:{value}\n" for name, value in headers.items())
        request = hashlib.sha256("\n".join([method, path, parameters, lines, names, payload]).encode()).hexdigest()
        digest = f"AWS4{self.secret}".encode()
        for text in [*scope.split("/"), "\n".join(["AWS4-HMAC-SHA256", now, scope, request])]:
            digest = hmac.digest(digest, text.encode(), "sha256")
        fields = f"Credential={self.key_id}/{scope}, SignedHeaders={names}, Signature={digest.hex()}"
        return {**headers, "authorization": f"AWS4-HMAC-SHA256 {fields}"}


def _check(response: http.client.HTTPResponse, body: bytes, key: str) -> None:
    if response.status in (200, 206):
        return
    # An answer to HEAD has no body, so the reason is also in a header, as a quoted string.
    quoted = response.headers["X-Amz-Error-Message"]
    reason = ast.literal_eval(quoted) if quoted else body.decode(errors="replace") or response.reason
    kind = response.headers["X-Icebergfs-Errno"] or _ERRNO_OF_STATUS.get(response.status, "EIO")
    raise error_of(kind, reason, key)
