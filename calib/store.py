"""Records on disk: a JSON Lines file for each kind, to which a record is appended as soon as it is whole.

`pandas.read_json("records/benchmark.jsonl", lines=True)` opens one. `docs/records.md` gives the format.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from calib.errors import BusyFolderError, CalibError

FORMAT = 1
Record = dict[str, Any]


class Store:
    def __init__(self, folder: Path, shipped: Path | None = None, writer: str = "") -> None:
        """Reads `shipped` as well, and writes only to `folder`. Each `writer` has files of its own."""
        self.folder, self.writer = folder, writer
        self.sources = [shipped, folder] if shipped else [folder]
        self._kinds: dict[str, dict[str, Record]] = {}
        self._notes: dict[tuple[str, str], Record] = {}

    def __getitem__(self, kind: str) -> dict[str, Record]:
        """All records of a kind, by key."""
        if kind not in self._kinds:
            files = (path for source in self.sources for path in sorted(source.glob(f"{kind}.*jsonl")))
            self._kinds[kind] = {record["key"]: record for path in files for record in _read(path)}
        return self._kinds[kind]

    def note(self, kind: str, key: str, fields: Record) -> None:
        """Remember a record now, and save it only if the run goes on to write."""
        self[kind].setdefault(key, fields)
        self._notes[kind, key] = fields

    def add(self, kind: str, key: str, fields: Record) -> None:
        if key in self[kind]:
            return
        line = json.dumps({"format": FORMAT, "key": key} | fields, separators=(",", ":"), allow_nan=False)
        path = self.folder / f"{kind}{self.writer}.jsonl"
        try:
            with path.open("ab") as file:
                file.write(line.encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise CalibError(
                f"Could not write {path}: {error.strerror}. Finished work is kept; run again to resume."
            ) from None
        self[kind][key] = json.loads(line)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Become the only writer of our files, and drop any line that a killed run left half written."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / f"writer{self.writer}.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise BusyFolderError(
                f"Another run is writing to {self.folder}. Wait for it, choose another folder, "
                "or give each run its own --shard."
            ) from None
        try:
            for path in self.folder.glob("*.jsonl"):
                if "".join(path.suffixes[:-1]) == self.writer and (whole := _whole(path)) is not None:
                    os.truncate(path, whole)
            self._kinds.clear()
            for (kind, key), fields in self._notes.items():
                self.add(kind, key, fields)
            yield
        finally:
            lock.release()


def _whole(path: Path) -> int | None:
    """The length of a file up to its torn last line, if it has one."""
    with path.open("rb") as file:
        torn = [len(line) for line in file if not line.endswith(b"\n")]
    return path.stat().st_size - torn[0] if torn else None


def _read(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n") or line.isspace():
                continue
            try:
                record = json.loads(line)
                version, _ = record["format"], record["key"]
            except ValueError, KeyError, TypeError:
                raise CalibError(
                    f"{path}, line {number} is not a record. Delete it to have it redone."
                ) from None
            if version != FORMAT:
                raise CalibError(f"{path} has record format {version}, which needs a newer calib.")
            yield record
