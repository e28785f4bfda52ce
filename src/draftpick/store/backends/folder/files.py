"""The files in a store's data folder: their names, their checksums, and how they reach the disk."""

import os
import struct
import time
from binascii import crc32
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from draftpick._base.fs import drafting, once_free, publish, sync_file, sync_folder
from draftpick._core.segments import SEGMENT_SPAN, Segment
from draftpick.errors import StoreError
from draftpick.store.interface import FORMAT, Header, check_format, checked_header, damaged, gone

DATA_FOLDER = "store.data"
DRAFT_PREFIX = "store.draft-"
DRAFT_LIFETIME = 3600.0  # seconds, after which a draft's writer is taken for dead
FIRST_SEGMENT = 1
DEFAULT_HISTORY_LIMIT = 2_000_000
CHECKSUM_SIZE = 4
HEADERS = ("header", "header.spare")  # Only a repair reads the spare.

_HEADER = struct.Struct("<IQ")  # The least reader and the store's id. Later formats may add to it.
_NUMBER = struct.Struct("<Q")
_GAP = struct.Struct("<QQ")


class Listing(NamedTuple):
    snapshot: int  # the newest, which stands for all segments before this number
    last_segment: int


class Synced(NamedTuple):
    """How far the log is known to be on the disk, and the only gaps that it has up to there."""

    end: int
    gaps: frozenset[tuple[int, int]]


class Files:
    """One store's data folder. Any thread may use it. It raises OSError as well as StoreError."""

    def __init__(self, path: Path, store_id: int | None = None) -> None:
        """Read the store's id from its header, unless it is given, as for a store whose header is lost."""
        self.path, self.name = path, str(path)
        self._inode = path.stat().st_ino
        self.store_id = self._read_id() if store_id is None else store_id

    def check_header(self) -> None:
        """Raise if the store is no longer the one that we opened, or now needs a later reader."""
        try:
            is_in_place = os.stat(self.name).st_ino == self._inode
        except (FileNotFoundError, NotADirectoryError):
            is_in_place = False
        if not is_in_place or self._read_id() != self.store_id:
            raise gone(self.name)

    def header(self) -> Header:
        self.check_header()
        settings = self.setting("retention_days"), self.setting("history_limit")
        return checked_header(self.name, Header(self.store_id, *settings))

    def setting(self, name: str) -> int:
        return self._unpack(_NUMBER, name)[0]

    def write_header(self, least_reader: int = FORMAT) -> None:
        for name in HEADERS:
            self.write(name, _HEADER.pack(least_reader, self.store_id))

    def configure(self, **settings: int | None) -> None:
        """Write the settings that are given. Each has a file, so that changing one can't undo another."""
        for name, value in settings.items():
            if value is not None:
                self.write(name, _NUMBER.pack(value))
        sync_folder(self.path)

    def synced(self) -> Synced:
        content = self._required("synced")
        if len(content) % _GAP.size != _NUMBER.size:
            raise damaged(self.name, "synced can't be read")
        return Synced(_NUMBER.unpack_from(content)[0], frozenset(_GAP.iter_unpack(content[_NUMBER.size :])))

    def write_synced(self, end: int, gaps: Iterable[tuple[int, int]]) -> None:
        self.write("synced", _NUMBER.pack(end) + b"".join(_GAP.pack(*gap) for gap in sorted(gaps)))

    def listing(self) -> Listing:
        for _ in range(3):  # A listing may miss both a file that comes and the one that then goes.
            names = os.listdir(self.name)
            if snapshots := numbered(names, "snapshot"):
                return Listing(snapshots[-1], max(numbered(names, "segment"), default=0))
        self.check_header()
        raise damaged(self.name, "its snapshot is missing")

    def segment(self, number: int, *, to_append: bool = False) -> Segment:
        """Open a segment. To append, create it if need be."""
        return Segment(f"{self.name}{os.sep}{number}.segment", self.store_id, number, to_append=to_append)

    def read(self, name: str) -> bytes:
        """Return what `write` was given, or raise if the file has changed."""
        with once_free(lambda: FileIO(f"{self.name}{os.sep}{name}")) as file:
            checksum, content = file.read(CHECKSUM_SIZE), file.readall()
        if checksum != self._checksum(name, content):
            if name not in HEADERS:
                self.check_header()
            raise damaged(self.name, f"{name} fails its checksum")
        return content

    def write(self, name: str, content: bytes) -> None:
        """Replace a file, whole or not at all. Its name is durable only after `sync_folder`."""
        with drafting(new_draft(self.path)) as draft:
            publish(draft, self.path / name, [self._checksum(name, content), content])

    def remove_dead_drafts(self) -> None:
        for draft in self.path.glob(f"{DRAFT_PREFIX}*"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > DRAFT_LIFETIME:
                    draft.unlink()

    def _checksum(self, name: str, content: bytes) -> bytes:
        salt = name if name in HEADERS else f"{self.store_id}/{name}"
        return crc32(content, crc32(salt.encode())).to_bytes(CHECKSUM_SIZE, "little")

    def _read_id(self) -> int:
        least_reader, store_id = self._unpack(_HEADER, "header")
        check_format(self.name, least_reader)
        return store_id

    def _required(self, name: str) -> bytes:
        try:
            return self.read(name)
        except FileNotFoundError:
            if name not in HEADERS:
                self.check_header()
            raise damaged(self.name, f"{name} is missing") from None

    def _unpack(self, layout: struct.Struct, name: str) -> tuple[int, ...]:
        if len(content := self._required(name)) < layout.size:
            raise damaged(self.name, f"{name} can't be read")
        return layout.unpack_from(content)


def surviving_id(path: Path) -> int | None:
    """Return the store's id from either header, or None if both are lost."""
    for name in HEADERS:
        try:
            least_reader, store_id = _HEADER.unpack_from(Files(path, 0).read(name))
        except (FileNotFoundError, StoreError, struct.error):
            continue
        check_format(str(path), least_reader)
        return int(store_id)
    return None


def build(path: Path, header: Header, snapshot: bytes = b"", blobs: Iterable[bytes] = ()) -> None:
    """Make a data folder, unless another process is first. It gets its name only when whole."""
    draft = new_draft(path.parent)
    try:
        draft.mkdir(0o700)
        (draft / "history").mkdir(0o700)
        with drafting(new_draft(draft)) as ignore:  # It holds even if the outer one can't be written.
            publish(ignore, draft / ".gitignore", [b"*\n"])
        files = Files(draft, header.store_id)
        files.write_header()
        files.write(f"{FIRST_SEGMENT}.snapshot", snapshot)
        files.write_synced(_write_first_segment(files, blobs), ())
        files.configure(retention_days=header.retention_days, history_limit=header.history_limit)
        draft.rename(path)
    except OSError:
        if not os.path.lexists(path):
            raise
    finally:
        remove(draft)
    sync_folder(path.parent)


def _write_first_segment(files: Files, blobs: Iterable[bytes]) -> int:
    segment = files.segment(FIRST_SEGMENT, to_append=True)
    for blob in blobs:
        segment.append(blob)
    if segment.end % SEGMENT_SPAN:
        sync_file(files.path / f"{FIRST_SEGMENT}.segment")
    return segment.end


def numbered(names: Iterable[str], kind: str) -> list[int]:
    """Return the numbers of the files that are named `NUMBER.kind`, in order."""
    parts = (name.partition(".") for name in names)
    return sorted(int(stem) for stem, _, suffix in parts if suffix == kind and stem.isdecimal())


def new_draft(folder: Path) -> Path:
    return folder / f"{DRAFT_PREFIX}{os.urandom(8).hex()}"


def remove(path: Path) -> None:
    """Delete a file or a folder that nobody needs, if that is possible."""
    with suppress(OSError):
        if path.is_dir():
            import shutil

            shutil.rmtree(path)
        else:
            path.unlink()
