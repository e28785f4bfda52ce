"""What a store is: an ordered log of opaque blobs, a snapshot for its older part, and that part's history."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol, TypeAlias

import msgspec

from draftpick._base.records import Chunk as Chunk
from draftpick.errors import StoreError
from draftpick.limits import MAX_HISTORY_ROWS, MAX_RETENTION_DAYS

FORMAT = 2  # what we write, and the latest that we read

# A place in the log, which only the store that gave it can interpret. None is before everything.
Position: TypeAlias = int | bytes | None


class Header(NamedTuple):
    store_id: int
    retention_days: int
    history_limit: int  # rows


class Tail(msgspec.Struct, gc=False):
    """What a reader has not seen. With a `snapshot`, it must forget what it knew and start from that."""

    snapshot: bytes | None
    blobs: Sequence[bytes]  # Blobs that follow each other may come joined into one.
    end: Position
    start: Position = None  # of the blobs, where there is a snapshot


class Unanswered(StoreError):
    """The store did not answer, so a write may or may not have landed."""


class Spooled(StoreError):
    """A selector closed with changes that wait on this machine's disk, so they must not be made again."""


class Store(Protocol):
    """Every failure is a StoreError that names the store.

    One thread at a time may call `read` and `append`. Any thread may make the other calls meanwhile, and
    none of them holds those two up.
    """

    name: str  # for messages, so it holds no password
    default_history_limit: int
    shares_commits: bool  # True if an append costs more than waking a thread, so that sharing one pays
    blob_cost: int  # what it costs to read a blob back, besides its bytes, in bytes

    def header(self) -> Header | None:
        """Return the header, or None if there is no store here. It creates and upgrades nothing."""

    def create(self, retention_days: int, history_limit: int, store_id: int | None = None) -> Header:
        """Create the store, or upgrade one of an earlier format; return the header of whoever was first.

        A new store gets a random id, unless one is given.
        """

    def configure(self, *, retention_days: int | None = None, history_limit: int | None = None) -> None:
        """Change what is given in the header."""

    def read(self, after: Position) -> Tail:
        """Return the blobs after a position; or the snapshot and its tail, if the log no longer has them."""

    def append(self, blob: bytes, after: Position) -> Tail:
        """Commit a blob, and return what `read` would, with this blob last. A retry may add it twice.

        It is refused if the store has come to need a later reader than FORMAT.
        """

    def seal(self) -> Tail:
        """Return the snapshot, and the log after it through a place that a new snapshot may cover."""

    def compact(self, sealed: Tail, snapshot: bytes, chunk: Chunk, first_day: int) -> None:
        """Keep a snapshot and a chunk for what `seal` gave, unless another process has compacted since.

        The newest of the covered blobs stay, so that a process that is a moment behind need not reload.
        Chunks go that end before `first_day`, or that later ones with `history_limit` rows have replaced.
        """

    def history(self) -> tuple[Tail, Iterator[bytes]]:
        """Return what `read(None)` would, and the chunks before its snapshot: newest first, with no gap."""

    def persist(self) -> None:
        """Force our commits to the disk, where that is ours to do."""

    def disconnect(self) -> None:
        """Let go of every file and socket. The next call connects again."""


@contextmanager
def naming(store: Store) -> Iterator[None]:
    """Put the store's name in an error of the engine's, which knows only blobs."""
    try:
        yield
    except StoreError as error:
        raise StoreError(f"{store.name}: {error}") from None


def new_store_id() -> int:
    return int.from_bytes(os.urandom(8))


def check_format(name: str, found: int) -> None:
    if found > FORMAT:
        raise StoreError(f"{name} has format {found}, and this draftpick reads {FORMAT}; upgrade draftpick")


def checked_header(name: str, header: Header) -> Header:
    limits = (2**64 - 1, MAX_RETENTION_DAYS, MAX_HISTORY_ROWS)
    if not all(0 <= value <= most for value, most in zip(header, limits, strict=True)):
        raise damaged(name, "its header can't be read")
    return header


def damaged(name: str, cause: str) -> StoreError:
    return StoreError(
        f"{name} is damaged or is not a draftpick store ({cause}); "
        "restore it, move it away, or save what is left with `draftpick repair`"
    )


def lossy(name: str, cause: str) -> StoreError:
    return StoreError(
        f"{name} could lose what is recorded: {cause}. "
        "To use it as it is, pass accept_data_loss=True or --accept-data-loss"
    )


def missing(name: str) -> StoreError:
    return StoreError(f"there is no store at {name}")


def gone(name: str) -> StoreError:
    return StoreError(f"{name} was deleted or replaced while in use; open it again")
