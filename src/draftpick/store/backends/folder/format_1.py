"""`store.sqlite`: the store of format 1, and the tombstone that keeps earlier versions out of a later one.

An upgrade freezes it, builds the data folder from it, and then empties it. Any process can do the next step.
"""

import os
from binascii import crc32
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from draftpick.errors import StoreError
from draftpick.store.backends.folder.files import DATA_FOLDER, new_draft, remove, sync_folder, write_durably
from draftpick.store.file_lock import LOCK_TIMEOUT, FileLock
from draftpick.store.interface import FORMAT, Header, check_format, checked_header, damaged

if TYPE_CHECKING:
    from sqlite3 import Connection

FILE_NAME = "store.sqlite"
APPLICATION_ID = b"dpck"
PAGE_SIZE = 4096
REFUSAL = f"the store now has format {FORMAT}; upgrade draftpick"

_TABLES = ("header", "snapshot", "log")
# A process that has the store open never looks at its version again, so its statements must fail.
_FREEZE = [f"PRAGMA user_version = {FORMAT}"] + [
    f"CREATE TRIGGER frozen_{table} BEFORE {change} ON {table} BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
    for table, change in zip(_TABLES, ("UPDATE", "UPDATE", "INSERT"), strict=True)
]
# Any use of these views fails, with the name of the table that they lack.
_EMPTY = [f"DROP TABLE {table}" for table in _TABLES] + [
    f'CREATE VIEW {table} AS SELECT * FROM "{REFUSAL}"' for table in _TABLES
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
    if read(folder, whole=True) is None:  # A damaged one is refused before anything is written.
        return None
    path = folder / FILE_NAME
    with _writers_lock(folder), _connected(path, "upgrade", to_write=True) as connection:
        connection.execute("BEGIN IMMEDIATE")
        if _version(connection, path) < FORMAT:
            for statement in _FREEZE:
                connection.execute(statement)
        connection.execute("COMMIT")
    return read(folder, whole=True)


def leave_tombstone(folder: Path, store_id: int) -> None:
    """See that the file beside a data folder is a tombstone: write one, or empty the frozen store."""
    if not os.path.lexists(path := folder / FILE_NAME):
        _write_tombstone(path)
    if _is_plain_tombstone(path):
        return
    with _connected(path, "read", to_write=False) as connection:
        connection.execute("BEGIN")
        old = _content(connection, path, whole=False)
        if old and (_version(connection, path) < FORMAT or old.store_id != store_id):
            raise StoreError(f"{folder} holds two stores, {FILE_NAME} and {DATA_FOLDER}; move one away")
    sync_folder(folder)  # The data folder's builder may not have got to that.
    # It is only a copy by now, so a failure can be left to the next process.
    with (
        suppress(OSError, StoreError),
        _writers_lock(folder),
        _connected(path, "upgrade", to_write=True) as connection,
    ):
        connection.execute("BEGIN IMMEDIATE")
        for statement in () if _is_emptied(connection) else _EMPTY:
            connection.execute(statement)
        connection.execute("COMMIT")
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _write_tombstone(path: Path) -> None:
    import sqlite3

    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(
            f"PRAGMA page_size = {PAGE_SIZE}; PRAGMA user_version = {FORMAT};"
            f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID)};"
        )
        content = connection.serialize()
    draft = new_draft(path.parent)
    try:
        write_durably(draft, content)
        with _writers_lock(path.parent):  # under which release 0.1.0 makes its store
            if not os.path.lexists(path):
                for suffix in ("-journal", "-wal", "-shm"):  # SQLite would play them into the new file.
                    Path(f"{path}{suffix}").unlink(missing_ok=True)
                draft.rename(path)
    finally:
        remove(draft)
    sync_folder(path.parent)


def _is_plain_tombstone(path: Path) -> bool:
    """Tell the usual case without SQLite, whose locks a suspended process could hold."""
    # Closing a file drops the process's locks on it, so a larger one is left to SQLite.
    if path.stat().st_size != PAGE_SIZE:
        return False
    page = path.read_bytes()
    return page[60:64] == FORMAT.to_bytes(4) and page[68:72] == APPLICATION_ID


@contextmanager
def _writers_lock(folder: Path) -> Iterator[None]:
    """Take a turn among the writers of format 1, for whom SQLite's own locks are not enough."""
    with closing(FileLock(folder / "store.lock")) as lock, lock:
        yield


@contextmanager
def _connected(path: Path, action: str, *, to_write: bool) -> Iterator["Connection"]:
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
        with closing(
            sqlite3.connect(uri, uri=True, timeout=LOCK_TIMEOUT, isolation_level=None)
        ) as connection:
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


def _is_emptied(connection: "Connection") -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master WHERE type = 'table'").fetchall()


def _content(connection: "Connection", path: Path, *, whole: bool) -> Content | None:
    def only_row(query: str, *types: type) -> tuple[Any, ...]:
        rows = connection.execute(query).fetchall()
        if len(rows) != 1 or tuple(map(type, rows[0])) != types:
            raise damaged(str(path), "its header or snapshot is missing")
        return tuple(rows[0])

    if _version(connection, path) == FORMAT and _is_emptied(connection):
        return None
    # SQLite misses a cut within the last page. With a WAL, a checkpoint may be writing that page now.
    if path.stat().st_size % PAGE_SIZE and not (_wal(path).exists() and _wal(path).stat().st_size):
        raise damaged(str(path), "it was cut short")
    store_id, days = only_row("SELECT store_id, retention_days FROM header", str, int)
    header = checked_header(str(path), Header(int(store_id) if store_id.isdecimal() else -1, days, 0))
    if not whole:
        return Content(header.store_id, days)
    covers, snapshot = only_row("SELECT covers, blob FROM snapshot", int, bytes)
    rows = connection.execute("SELECT position, blob FROM log WHERE position > ? ORDER BY 1", (covers,))
    blobs: list[bytes] = []
    for position, blob in rows:
        if position != covers + len(blobs) + 1 or not isinstance(blob, bytes):
            raise damaged(str(path), "a part of its log is missing")
        blobs.append(blob)
    if not all(map(_is_sound, (snapshot, *blobs))):
        raise damaged(str(path), "a part of its log fails its checksum")
    return Content(header.store_id, days, snapshot, tuple(blobs))


def _is_sound(blob: bytes) -> bool:
    """Check a blob's batches, each a CRC-32, a length, and that many bytes."""
    stream = BytesIO(blob)
    while stream.tell() < len(blob):
        checksum, size = _varint(stream), _varint(stream)
        if not 0 < size <= len(blob) or crc32(stream.read(size)) != checksum:
            return False
    return True


def _varint(stream: BytesIO) -> int:
    number = 0
    for shift in range(0, 64, 7):
        [byte] = stream.read(1) or b"\0"
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number
