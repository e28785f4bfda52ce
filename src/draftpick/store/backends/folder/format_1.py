"""`store.sqlite`: the store of format 1, and the tombstone that keeps earlier versions out of a later one.

An upgrade freezes it, builds the data folder from it, and then replaces it. Any process can do the next step.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from draftpick._base.fs import drafting, publish, sync_folder
from draftpick.errors import StoreError
from draftpick.store.backends.folder.files import DATA_FOLDER, DEFAULT_HISTORY_LIMIT, new_draft, remove
from draftpick.store.batches import sound_batches
from draftpick.store.interface import FORMAT, Header, check_format, checked_header, damaged
from draftpick.store.remains import Remains

if TYPE_CHECKING:
    from sqlite3 import Connection

FILE_NAME = "store.sqlite"
APPLICATION_ID = b"dpck"
PAGE_SIZE = 4096
BUSY_TIMEOUT = 30.0  # seconds
REFUSAL = f"the store now has format {FORMAT}; upgrade draftpick"

_TABLES = ("header", "snapshot", "log")
# A process that has the store open never looks at its version again, so its statements must fail.
_FREEZE = [f"PRAGMA user_version = {FORMAT}"] + [
    f"CREATE TRIGGER frozen_{table} BEFORE {change} ON {table} BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
    for table, change in zip(_TABLES, ("UPDATE", "UPDATE", "INSERT"), strict=True)
]


class Content(NamedTuple):
    store_id: int
    retention_days: int
    snapshot: bytes = b""
    blobs: tuple[bytes, ...] = ()


def read(folder: Path, *, whole: bool) -> Content | None:
    """Return the header of a store, frozen or not, or the `whole` of it; None if it holds nothing."""
    if not os.path.lexists(path := folder / FILE_NAME) or _is_plain_tombstone(path):
        return None
    with _connected(path, "read", to_write=False) as connection:
        connection.execute("BEGIN")
        return _content(connection, path, whole=whole)


def is_tombstone(folder: Path) -> bool:
    return os.path.lexists(folder / FILE_NAME) and read(folder, whole=False) is None


def freeze(folder: Path) -> Content | None:
    """Stop all writing to a sound store of format 1, and return the whole of it; None if there is none."""
    from filelock import FileLock

    if read(folder, whole=True) is None:  # A damaged one is refused before anything is written.
        return None
    with _connected(path := folder / FILE_NAME, "upgrade", to_write=True) as connection:
        if _version(connection, path) < FORMAT:
            # The writers of format 1 take turns by this lock, as SQLite's own are not enough.
            # They keep its file open, and with long pauses a busy one would starve us.
            with FileLock(
                folder / "store.lock", BUSY_TIMEOUT, 0o600, poll_interval=0.001, preserve_lock_file=True
            ):
                connection.execute("BEGIN IMMEDIATE")
                for statement in _FREEZE if _version(connection, path) < FORMAT else ():
                    connection.execute(statement)
                connection.execute("COMMIT")
    return read(folder, whole=True)


def leave_tombstone(folder: Path, store_id: int) -> None:
    """See that the file beside a data folder is a tombstone, or else the frozen store. It takes no lock."""
    if not os.path.lexists(path := folder / FILE_NAME):
        _write_tombstone(path, _link_unless_there)
    if _is_plain_tombstone(path):
        return
    try:
        with _connected(path, "read", to_write=False) as connection:
            connection.execute("BEGIN")
            old = _content(connection, path, whole=False)
            is_another = old and (_version(connection, path) < FORMAT or old.store_id != store_id)
    except StoreError:
        if _is_plain_tombstone(path):  # Another process replaced it under us.
            return
        raise
    if is_another:
        raise StoreError(f"{folder} holds two stores, {FILE_NAME} and {DATA_FOLDER}; move one away")
    sync_folder(folder)  # The data folder's builder may not have got to that.
    with suppress(OSError, StoreError):  # It is only a copy by now, so the next process can try again.
        # An earlier version that is just opening the file must find it frozen, even without its WAL.
        with _connected(path, "upgrade", to_write=True, timeout=0) as connection:
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if not is_busy:
            _write_tombstone(path, os.replace)


def salvage(folder: Path) -> Remains | None:
    """Return what SQLite can still read of a store of format 1; None if there is no file."""
    if not os.path.lexists(path := folder / FILE_NAME):
        return None
    if _is_plain_tombstone(path):
        raise StoreError(f"nothing can be saved: {folder / DATA_FOLDER} is missing")
    with _connected(path, "read", to_write=False) as connection:
        connection.execute("PRAGMA writable_schema = ON")  # Or it would refuse a file that was cut short.
        _version(connection, path)
        remains, covers, snapshot = Remains(history_limit=DEFAULT_HISTORY_LIMIT), None, None
        for store_id, days in _rows(connection, "SELECT store_id, retention_days FROM header"):
            with suppress(StoreError):
                remains.store_id, remains.retention_days, _ = _header(path, store_id, days)
        for row in _rows(connection, "SELECT covers, blob FROM snapshot"):
            if tuple(map(type, row)) == (int, bytes):
                covers, snapshot = row
        remains.keep_snapshot(snapshot)
        reached = covers
        for position, blob in _rows(connection, f"SELECT * FROM log WHERE position > {covers or 0}", remains):
            if isinstance(blob, bytes):
                if reached not in (None, position - 1):
                    remains.lose_changes(f"the log's rows between {reached} and {position}")
                remains.keep_blob(f"the log's row {position}", blob)
                reached = position
            elif blob is not None:
                remains.lose_changes(f"the log's row {position}")
                reached = position
    return remains


def _rows(connection: "Connection", query: str, of_log: Remains | None = None) -> Iterator[tuple[Any, ...]]:
    """Yield a query's rows up to the first that can't be read."""
    import sqlite3

    try:
        yield from connection.execute(query)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if of_log is not None:
            of_log.lose_changes(f"the rest of the log ({error})")


def _write_tombstone(path: Path, put: Callable[[Path, Path], object]) -> None:
    import sqlite3

    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(
            f"PRAGMA page_size = {PAGE_SIZE}; PRAGMA user_version = {FORMAT};"
            f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID)};"
        )
        content = connection.serialize()
    try:
        with drafting(new_draft(path.parent)) as draft:
            publish(draft, path, [content], put)
    except OSError:
        if not os.path.lexists(path):  # A process that was first may have deleted the draft.
            raise
    if _is_plain_tombstone(path):
        for suffix in ("-journal", "-wal", "-shm"):  # SQLite would play them into the new file.
            remove(Path(f"{path}{suffix}"))
    sync_folder(path.parent)


def _link_unless_there(draft: Path, path: Path) -> None:
    """Never replace the file: an earlier version may have made its store there just now."""
    try:
        os.link(draft, path)
    except OSError:  # Some file systems have no links.
        if not os.path.lexists(path):
            draft.rename(path)


def _is_plain_tombstone(path: Path) -> bool:
    """Tell the usual case without SQLite, whose locks a suspended process could hold."""
    # Closing a file drops the process's locks on it, so a larger one is left to SQLite.
    if path.stat().st_size != PAGE_SIZE:
        return False
    page = path.read_bytes()
    return page[60:64] == FORMAT.to_bytes(4) and page[68:72] == APPLICATION_ID


@contextmanager
def _connected(
    path: Path, action: str, *, to_write: bool, timeout: float = BUSY_TIMEOUT
) -> Iterator["Connection"]:
    import sqlite3

    is_writable = all(os.access(each, os.W_OK) for each in (path, path.parent))
    if to_write and not is_writable:
        raise StoreError(f"can't write to {path}: it or its folder is read-only")
    # With no WAL, only a connection that may write removes the one that it makes.
    access = "mode=rw" if is_writable else "immutable=1"
    if not to_write and _wal(path).exists():
        access = "mode=ro"
    try:
        uri = f"{path.as_uri()}?{access}"
        with closing(sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None)) as connection:
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            yield connection
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(str(path), str(error)) from error
        raise StoreError(f"can't {action} {path}: {error}") from error


def _wal(path: Path) -> Path:
    return Path(f"{os.path.realpath(path)}-wal")  # SQLite follows a symbolic link before it names the file.


def _version(connection: "Connection", path: Path) -> int:
    if connection.execute("PRAGMA application_id").fetchone()[0] != int.from_bytes(APPLICATION_ID):
        raise damaged(str(path), "it is empty, or another program's database")
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    check_format(str(path), version)
    return version


def _has_no_tables(connection: "Connection") -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master WHERE type = 'table'").fetchall()


def _content(connection: "Connection", path: Path, *, whole: bool) -> Content | None:
    def only_row(query: str, *types: type) -> tuple[Any, ...]:
        rows = connection.execute(query).fetchall()
        if len(rows) != 1 or tuple(map(type, rows[0])) != types:
            raise damaged(str(path), "its header or snapshot is missing")
        return tuple(rows[0])

    if _version(connection, path) == FORMAT and _has_no_tables(connection):
        return None
    # SQLite misses a cut within the last page. With a WAL, a checkpoint may be writing that page now.
    if path.stat().st_size % PAGE_SIZE and not (_wal(path).exists() and _wal(path).stat().st_size):
        raise damaged(str(path), "it was cut short")
    store_id, days, _ = _header(path, *only_row("SELECT store_id, retention_days FROM header", str, int))
    if not whole:
        return Content(store_id, days)
    covers, snapshot = only_row("SELECT covers, blob FROM snapshot", int, bytes)
    rows = connection.execute("SELECT position, blob FROM log WHERE position > ? ORDER BY 1", (covers,))
    blobs: list[bytes] = []
    for position, blob in rows:
        if position != covers + len(blobs) + 1 or not isinstance(blob, bytes):
            raise damaged(str(path), "a part of its log is missing")
        blobs.append(blob)
    if any(sound_batches(blob) != blob for blob in (snapshot, *blobs)):
        raise damaged(str(path), "a part of its log fails its checksum")
    return Content(store_id, days, snapshot, tuple(blobs))


def _header(path: Path, store_id: object, days: object) -> Header:
    if not (isinstance(store_id, str) and store_id.isdecimal() and isinstance(days, int)):
        raise damaged(str(path), "its header can't be read")
    return checked_header(str(path), Header(int(store_id), days, 0))
