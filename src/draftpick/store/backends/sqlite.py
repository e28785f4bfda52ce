"""The embedded store: one SQLite file in WAL mode."""

import os
import sqlite3
import sys
from binascii import unhexlify
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from draftpick._base.fs import make_folder
from draftpick.errors import StoreError
from draftpick.store.backends.mounts import network_kind
from draftpick.store.file_lock import LOCK_TIMEOUT, FileLock
from draftpick.store.interface import (
    FORMAT,
    Header,
    Position,
    Tail,
    check_format,
    checked_header,
    damaged,
    gone,
    lossy,
    new_store_id,
)

APPLICATION_ID = int.from_bytes(b"dpck")
PAGE_SIZE = 4096

# Trimming leaves its last row in the log, with a NULL blob. That tells a slow reader that it has
# missed something, and keeps positions rising without AUTOINCREMENT's extra page in each commit.
SCHEMA = f"""
PRAGMA page_size = {PAGE_SIZE};
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE header (store_id TEXT NOT NULL, retention_days INTEGER NOT NULL);
CREATE TABLE snapshot (covers INTEGER NOT NULL, blob BLOB NOT NULL);
CREATE TABLE log (position INTEGER PRIMARY KEY, blob BLOB);
INSERT INTO snapshot VALUES (0, x'');
INSERT INTO log VALUES (0, NULL);
"""
# sqlite3 lets go of the GIL several times for each row, and a busy thread then keeps it for milliseconds.
# So small blobs come in one row, as many as surely fit in it. One statement sees one state of the log.
_IS_PACKED = "typeof(blob) = 'blob' AND length(blob) BETWEEN 1 AND 4000 AND position < :after + 100000"
ROWS_AFTER = f"""
SELECT group_concat(position), group_concat(hex(blob)) FROM log WHERE position > :after AND {_IS_PACKED}
UNION ALL SELECT position, blob FROM log WHERE position > :after AND NOT ({_IS_PACKED})
"""

# We begin each transaction ourselves. Python means to change the default that `isolation_level` depends on.
if sys.version_info >= (3, 12):
    _connect = partial(sqlite3.connect, isolation_level=None, autocommit=sqlite3.LEGACY_TRANSACTION_CONTROL)
else:
    _connect = partial(sqlite3.connect, isolation_level=None)

_FAILURES = (sqlite3.Error, OSError, OverflowError)  # The last is for a blob of over 2 GB.
_HINTS = {
    sqlite3.SQLITE_IOERR: "; is the disk full?",
    sqlite3.SQLITE_TOOBIG: "; SQLite takes at most 1 GB as one change or snapshot",
}


class SQLiteStore:
    """Writers take turns by a lock file.

    SQLite's own locks are not enough: its busy handler starves writers and ignores Ctrl-C, and a
    commit that races another process's checkpoint has corrupted databases.
    """

    def __init__(self, folder: Path, *, read_only: bool = False, accept_data_loss: bool = False) -> None:
        self._path = folder.absolute() / "store.sqlite"
        self.name = str(self._path)
        self._read_only, self._accept_data_loss = read_only, accept_data_loss
        self._lock = FileLock(self._path.with_name("store.lock"))
        self._connection: sqlite3.Connection | None = None
        self._store_id: int | None = None
        self._inode = 0
        self._commits = self._commits_persisted = 0

    def header(self) -> Header | None:
        with self._reporting("open"):
            if self._store_id is None:
                try:
                    self._path.lstat()
                except FileNotFoundError:
                    return None
                except NotADirectoryError:
                    raise StoreError(
                        f"a store's location must be a folder, but {self._path.parent} is a file"
                    ) from None
            return self._header_of(self._connected())

    def create(self, retention_days: int) -> Header:
        with self._reporting("create"):
            if not self._accept_data_loss and (kind := network_kind(self._path.parent)):
                cause = f"it is on {kind}, where two machines would corrupt it (use a local disk or redis://)"
                raise lossy(self.name, cause)
            make_folder(self._path.parent)
            with self._lock:
                if not os.path.lexists(self._path):
                    self._build(retention_days)
                # A copy made by VACUUM INTO has a rollback journal, which needs more syncs than ours.
                if self._connected().execute("PRAGMA journal_mode = WAL").fetchall() != [("wal",)]:
                    raise StoreError(f"can't use {self.name}: its file system has no shared memory for a WAL")
                return self._header_of(self._connected())

    def set_retention(self, days: int) -> None:
        with self._reporting("write to"), self._lock:
            self._connected().execute("UPDATE header SET retention_days = ?", (days,))
            self._commits += 1

    def read(self, after: Position) -> Tail:
        with self._reporting("read"):
            self._connected()
            if not self._is_in_place():
                self.disconnect()
                raise gone(self.name)
            self._lock.close()  # Its file too may have been deleted, and another made by the next writer.
            return self._read(after)

    def append(self, blob: bytes, after: Position) -> Tail:
        try:
            connection = self._connection or self._connected()
            row = (bytearray(blob),)  # For bytes, sqlite3 would search for an adapter, which takes longer.
            with self._lock:
                position = connection.execute("INSERT INTO log (blob) VALUES (?)", row).lastrowid
                self._commits += 1
                if position is not None and position - 1 == after:
                    return Tail(None, (position,), (blob,), position)
                return self._read(after)
        except _FAILURES as error:
            raise self._failure("write to", error) from error
        except BaseException:  # Ctrl-C may come just before the lock is let go.
            self._lock.close()
            raise

    def compact(self, snapshot: bytes, covers: Position, trim: Position) -> None:
        with self._reporting("compact"), self._lock, self._connected() as connection:
            connection.execute("BEGIN IMMEDIATE")  # `with connection` commits or rolls back.
            update = "UPDATE snapshot SET covers = :covers, blob = :blob WHERE covers < :covers"
            if connection.execute(update, {"covers": covers, "blob": snapshot}).rowcount:
                connection.execute("DELETE FROM log WHERE position < ?", (trim,))
                connection.execute("UPDATE log SET blob = NULL WHERE position = ?", (trim,))

    def persist(self) -> None:
        """Unlike a checkpoint, it holds up no writer. SQLite locks no part of the WAL, so we may open it."""
        commits = self._commits
        if commits == self._commits_persisted:
            return
        try:
            if not self._is_in_place():
                raise gone(self.name)
            with suppress(FileNotFoundError), open(self._wal, "rb+") as wal:
                os.fsync(wal.fileno())
        except OSError as error:
            raise self._failure("write to", error) from error
        finally:
            self._commits_persisted = commits

    def disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()
        self._lock.close()

    @property
    def _wal(self) -> Path:
        """The write-ahead log's path. SQLite follows a symbolic link before it names the file."""
        return Path(f"{os.path.realpath(self._path)}-wal")

    def _is_in_place(self) -> bool:
        # SQLite would go on with a deleted file, and nobody else would see what it wrote.
        return self._path.exists() and self._path.stat().st_ino == self._inode

    def _read(self, after: Position) -> Tail:
        snapshot = None
        rows = [] if after is None else _rows_after(self._connected(), after)
        if after is None or (rows and rows[0][1] is None):
            with self._connected() as connection:
                connection.execute("BEGIN")
                after, snapshot = self._only_row(connection, "SELECT covers, blob FROM snapshot", int, bytes)
                rows = _rows_after(connection, after)
        if not rows:
            return Tail(snapshot, (), (), after)
        positions, blobs = zip(*rows, strict=True)
        if positions[-1] - len(rows) != after or set(map(type, blobs)) != {bytes}:
            raise damaged(self.name, "a part of its log is missing")
        return Tail(snapshot, positions, blobs, positions[-1])

    def _build(self, retention_days: int) -> None:
        """Make the file. It gets its name only when whole, so an empty one is always a damaged one."""
        temp_path = self._path.with_name("store.draft")
        # SQLite would play what a deleted database left behind into the new one.
        for leftover in (temp_path, self._path):
            for suffix in ("", "-journal", "-wal", "-shm"):
                Path(f"{leftover}{suffix}").unlink(missing_ok=True)
        temp_path.touch(0o600)  # SQLite gives its other files the same mode.
        try:
            with closing(_connect(temp_path)) as connection:
                connection.executescript(SCHEMA)
                connection.execute("INSERT INTO header VALUES (?, ?)", (str(new_store_id()), retention_days))
                connection.execute("COMMIT")
                connection.execute("PRAGMA journal_mode = WAL")
            temp_path.replace(self._path)
        finally:
            temp_path.unlink(missing_ok=True)

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            if self._store_id is not None and not self._path.exists():
                raise gone(self.name)
            # Only SQLite may open the file: closing any other descriptor would drop this process's locks.
            uri = f"{self._path.as_uri()}?{self._access()}"
            connection = _connect(uri, uri=True, timeout=LOCK_TIMEOUT, check_same_thread=False)
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    def _access(self) -> str:
        if all(os.access(path, os.W_OK) for path in (self._path, self._path.parent)):
            return "mode=rw"
        if not self._read_only:
            raise StoreError(f"can't write to {self.name}: it or its folder is read-only")
        # Reading a WAL database means creating its -wal and -shm files, unless a writer has done so.
        return "mode=ro" if self._wal.exists() else "immutable=1"

    def _prepare(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise damaged(self.name, "it is empty, or another program's database")
        check_format(self.name, connection.execute("PRAGMA user_version").fetchone()[0])
        status = self._path.stat()
        # SQLite misses a cut within the last page. With a WAL, a checkpoint may be writing that page now.
        if status.st_size % PAGE_SIZE and not (self._wal.exists() and self._wal.stat().st_size):
            raise damaged(self.name, "it was cut short")
        store_id = self._header_of(connection).store_id
        if self._store_id not in (None, store_id):
            raise gone(self.name)
        self._store_id, self._inode = store_id, status.st_ino
        connection.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA mmap_size = 0; PRAGMA journal_size_limit = 8388608;"
            "PRAGMA checkpoint_fullfsync = ON;"  # On macOS a plain fsync leaves data in the drive's cache.
            "PRAGMA secure_delete = FAST;"  # Some builds would write zeros over every trimmed page.
        )

    def _header_of(self, connection: sqlite3.Connection) -> Header:
        store_id, days = self._only_row(connection, "SELECT store_id, retention_days FROM header", str, int)
        return checked_header(self.name, store_id, days)

    def _only_row(self, connection: sqlite3.Connection, query: str, *types: type) -> tuple[Any, ...]:
        rows = connection.execute(query).fetchall()
        if len(rows) != 1 or tuple(map(type, rows[0])) != types:
            raise damaged(self.name, "its header or snapshot is missing")
        return tuple(rows[0])

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            raise self._failure(action, error) from error
        except BaseException:
            self._lock.close()
            raise

    def _failure(self, action: str, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return damaged(self.name, str(error))
        cause = getattr(error, "strerror", None) or error
        return StoreError(f"can't {action} {self.name}: {cause}{_HINTS.get(code, '')}")


def _rows_after(connection: sqlite3.Connection, after: Position) -> list[tuple[int, Any]]:
    (positions, blobs), *rows = connection.execute(ROWS_AFTER, {"after": after}).fetchall()
    if positions:
        rows += zip(map(int, positions.split(",")), map(unhexlify, blobs.split(",")), strict=True)
    return sorted(rows)
