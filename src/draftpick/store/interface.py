"""What a store is: an ordered log of opaque blobs, and one snapshot that stands for its older part."""

import os
from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import msgspec

from draftpick.errors import StoreError
from draftpick.limits import MAX_RETENTION_DAYS

FORMAT = 1

# A place in the log, which only the store that gave it can interpret. None is before everything.
Position: TypeAlias = int | bytes | None


class Header(NamedTuple):
    store_id: int
    retention_days: int


class Tail(msgspec.Struct, gc=False):
    """What a reader has not seen. With a `snapshot`, it must forget what it knew and start from that."""

    snapshot: bytes | None
    positions: Sequence[Position]
    blobs: Sequence[bytes]
    end: Position


class Store(Protocol):
    """A log and its snapshot, for one thread at a time. Every failure is a StoreError that names it."""

    name: str  # for messages, so it holds no password

    def header(self) -> Header | None:
        """Return the header, or None if there is no store here. This creates nothing."""

    def create(self, retention_days: int) -> Header:
        """Create the store unless it exists, and return the header of whoever was first."""

    def set_retention(self, days: int) -> None: ...

    def read(self, after: Position) -> Tail:
        """Return the blobs after a position; or the snapshot and its tail, if the log lacks that position."""

    def append(self, blob: bytes, after: Position) -> Tail:
        """Commit a blob, and return what `read` would, with this blob last. A retry may add it twice."""

    def compact(self, snapshot: bytes, covers: Position, trim: Position) -> None:
        """Keep a snapshot of the log through `covers`, and drop the blobs through `trim`.

        This does nothing if the store has a snapshot that is as new.
        """

    def persist(self) -> None:
        """Force our commits to the disk, where that is ours to do. Any thread may call it, at any time."""

    def disconnect(self) -> None:
        """Let go of every file and socket. The next call connects again."""


def new_store_id() -> int:
    return int.from_bytes(os.urandom(8))


def check_format(name: str, found: int) -> None:
    if found > FORMAT:
        raise StoreError(f"{name} has format {found}, and this draftpick reads {FORMAT}; upgrade draftpick")


def checked_header(name: str, store_id: str, retention_days: int) -> Header:
    if store_id.isdecimal() and len(store_id) <= 20:
        header = Header(int(store_id), retention_days)
        if header.store_id < 2**64 and 0 <= retention_days <= MAX_RETENTION_DAYS:
            return header
    raise damaged(name, "its header can't be read")


def damaged(name: str, cause: str) -> StoreError:
    return StoreError(f"{name} is damaged or is not a draftpick store ({cause}); restore it, or move it away")


def lossy(name: str, cause: str) -> StoreError:
    return StoreError(
        f"{name} could lose what is recorded: {cause}. "
        "To use it as it is, pass accept_data_loss=True or --accept-data-loss"
    )


def gone(name: str) -> StoreError:
    return StoreError(f"{name} was deleted or replaced while in use; open it again")
