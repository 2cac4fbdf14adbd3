"""What happened to a table, which its metadata forgets, and PyIceberg's part in the forgetting."""

import json
from pathlib import Path
from typing import Any

from pyiceberg.table.metadata import TableMetadataUtil
from pyiceberg.table.update import RemoveSnapshotsUpdate, update_table_metadata


class Past:
    def __init__(self, table_dir: str) -> None:
        self.folder = Path(table_dir, "metadata")
        self.before: dict[str, str] = {}  # for each snapshot there ever was, the one that it changed
        self.log: set[tuple[int, str]] = set()
        self.replaced: list[str] = []  # the snapshots that replaced the table
        self.current = ""

    def version(self) -> int:
        return int((self.folder / "version-hint.text").read_text())

    def metadata(self) -> Any:
        return json.loads((self.folder / f"v{self.version()}.metadata.json").read_text())

    def note(self) -> None:
        """Call it before and after whatever loses a parent or an entry of the log."""
        metadata = self.metadata()
        for snapshot in metadata["snapshots"]:
            name, parent = str(snapshot["snapshot-id"]), snapshot.get("parent-snapshot-id")
            if name not in self.before and not parent and self.current:
                self.replaced.append(name)
            self.before.setdefault(name, str(parent or self.current))
        self.log |= {(entry["timestamp-ms"], str(entry["snapshot-id"])) for entry in metadata["snapshot-log"]}
        self.current = str(metadata["current-snapshot-id"])

    def expirable(self) -> list[int]:
        metadata = self.metadata()
        heads = {ref["snapshot-id"] for ref in metadata["refs"].values()}
        return [s["snapshot-id"] for s in metadata["snapshots"] if s["snapshot-id"] not in heads]

    def expire(self, snapshots: list[int]) -> None:
        """PyIceberg has no Hadoop catalog, so its new metadata is committed here."""
        old = TableMetadataUtil.parse_obj(self.metadata())
        new = update_table_metadata(old, (RemoveSnapshotsUpdate.model_validate({"snapshot-ids": snapshots}),))
        version = self.version() + 1
        (self.folder / f"v{version}.metadata.json").write_text(new.model_dump_json())
        (self.folder / "version-hint.text").write_text(str(version))
        (self.folder / ".version-hint.text.crc").unlink(missing_ok=True)

    def write(self, path: Path) -> None:
        path.write_text(json.dumps({"before": self.before, "log": sorted(self.log), "replaced": self.replaced}))
