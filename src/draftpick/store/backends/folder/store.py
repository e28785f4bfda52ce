"""The `Store` on a folder."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from errno import EDQUOT, EFBIG, ENOSPC
from pathlib import Path
from typing import cast

from draftpick._base.fs import make_folder, sync_file, sync_folder
from draftpick._core.segments import SEGMENT_SPAN, Appender, Segment
from draftpick.errors import StoreError
from draftpick.store.backends.folder import format_1
from draftpick.store.backends.folder.files import (
    DATA_FOLDER,
    DEFAULT_HISTORY_LIMIT,
    DRAFT_PREFIX,
    Files,
    build,
    numbered,
    remove,
)
from draftpick.store.backends.folder.history import add_chunk, chunks_before, trim_history
from draftpick.store.backends.folder.reading import read_before_frame, read_stretch, read_tail
from draftpick.store.backends.mounts import network_kind
from draftpick.store.interface import Chunk, Header, Position, Tail, damaged, lossy, new_store_id

# Segments that a snapshot covers stay for readers that are a moment behind, within both limits.
COVERED_SECONDS = 3.0
COVERED_BYTES = 32 * 1024 * 1024


class FolderStore(Appender):
    """A log in files, which takes no lock. Its `append` is native, and calls on us when it must."""

    default_history_limit = DEFAULT_HISTORY_LIMIT
    shares_commits = False
    blob_cost = 0  # They are read back joined.

    def __init__(self, folder: Path, *, accept_data_loss: bool = False) -> None:
        super().__init__(Tail)
        self._folder = folder.absolute()
        self._path = self._folder / DATA_FOLDER
        self.name = str(self._path)
        self._accept_data_loss = accept_data_loss
        self._files: Files | None = None
        self._next_segment: Segment | None = None  # opened by `seal`, to spare `append` the wait
        self._persisted = 0
        self._has_covered_segments = False

    def header(self) -> Header | None:
        with self._reporting("open"):
            if old := self._format_1(whole=False):
                return Header(old.store_id, old.retention_days, self.default_history_limit)
            return self._opened().header() if self._has_data() else None

    def create(self, retention_days: int, history_limit: int, store_id: int | None = None) -> Header:
        with self._reporting("create"):
            if not self._accept_data_loss and (kind := network_kind(self._folder)):
                cause = f"it is on {kind}, where two machines would corrupt it (use a local disk or redis://)"
                raise lossy(self.name, cause)
            make_folder(self._folder)
            if not os.access(self._path if self._has_data() else self._folder, os.W_OK):
                raise StoreError(f"can't write to {self.name}: it or its folder is read-only")
            if not self._has_data():
                store_id = new_store_id() if store_id is None else store_id
                self._build(Header(store_id, retention_days, history_limit))
            header = self._opened().header()
            format_1.leave_tombstone(self._folder, header.store_id)
            for draft in self._folder.glob(f"{DRAFT_PREFIX}*"):  # Their writers have died, or lost the race.
                remove(draft)
            return header

    def configure(self, *, retention_days: int | None = None, history_limit: int | None = None) -> None:
        with self._reporting("write to"):
            self._opened().check_header()
            self._opened().configure(retention_days=retention_days, history_limit=history_limit)

    def read(self, after: Position) -> Tail:
        with self._reporting("read"):
            if old := self._format_1(whole=True):
                return Tail(old.snapshot, old.blobs, None)
            held, self.segment = self.segment, None  # After a failure, `append` must look for itself.
            tail, self.segment = read_tail(self._opened(), cast("int | None", after), held=held)
            return tail

    def append_slowly(self, blob: bytes, after: int | None, frame: tuple[Segment, int, int] | None) -> Tail:
        """Append where the segment has changed or has gaps. `frame` is where the blob was just written."""
        snapshot, start, blobs = None, None, list[bytes]()
        with self._reporting("write to"):
            files = self._opened()
            while True:
                if frame is not None and after is not None:
                    self.segment, (segment, frame_start, frame_end) = None, frame
                    scan = read_before_frame(files, segment, after, frame_start)
                    blobs += [scan.payloads] if scan.payloads else []
                    if not scan.is_sealed:
                        self.segment, self.written = segment, frame_end
                        return Tail(snapshot, [*blobs, blob], frame_end, start)
                    after = scan.end  # Our frame is void.
                target, self._next_segment = self._next_segment, None
                while not (target and target.can_append and target.number == (after or 0) // SEGMENT_SPAN):
                    tail, _ = read_tail(files, after, held=self.segment)
                    if tail.snapshot is not None:
                        snapshot, start, blobs = tail.snapshot, tail.start, []
                    blobs += tail.blobs
                    after = cast("int", tail.end)
                    target = self._open_to_append(after // SEGMENT_SPAN)
                frame = target, *target.append(blob)

    def write_failure(self, error: OSError) -> StoreError:
        return self._failure("write to", error)

    def seal(self) -> Tail:
        with self._reporting("compact"):
            files = self._opened()
            while not (segment := self._open_to_append(max(files.listing()), must_exist=True)):
                pass
            end = segment.number * SEGMENT_SPAN
            if segment.end > end:
                segment.seal()
                self._next_segment = self._open_to_append(segment.number + 1)
                end += SEGMENT_SPAN
            return read_tail(files, None, until=end)[0]

    def compact(self, sealed: Tail, snapshot: bytes, chunk: Chunk, first_day: int) -> None:
        start, end = (cast("int", position) // SEGMENT_SPAN for position in (sealed.start, sealed.end))
        with self._reporting("compact"):
            files = self._opened()
            history_limit = files.header().history_limit
            if start == end or files.listing().snapshot != start:
                return
            add_chunk(files, start, end, chunk)
            sync_folder(files.path)  # A snapshot is never without the segment that follows it.
            files.write(f"{end}.snapshot", snapshot)
            self._remove_covered(COVERED_BYTES)
            trim_history(files, end, history_limit, first_day)
            files.remove_dead_drafts()

    def history(self) -> tuple[Tail, Iterator[bytes]]:
        with self._reporting("read"):
            if old := self._format_1(whole=True):
                return Tail(old.snapshot, old.blobs, None), iter(())
            tail, _ = read_tail(self._opened(), None)
        return tail, self._chunks_before(cast("int", tail.start) // SEGMENT_SPAN)

    def persist(self) -> None:
        with self._reporting("write to"):
            if (written := self.written) > self._persisted:
                try:
                    while not self._sync_through(written):
                        pass
                except StoreError:  # Trying again can't mend it, so it is reported once.
                    self._persisted = written
                    raise
                self._persisted = written
        self._tidy(COVERED_BYTES)

    def disconnect(self) -> None:
        self.segment = self._next_segment = None
        self._tidy(0)

    def _has_data(self) -> bool:
        try:
            return self._files is not None or bool(self._path.lstat())
        except (FileNotFoundError, NotADirectoryError) as error:
            if isinstance(error, FileNotFoundError) and not self._folder.is_file():  # Windows has only this.
                return False
            raise StoreError(f"a store's location must be a folder, but {self._folder} is a file") from None

    def _opened(self) -> Files:
        if self._files is None:
            self._files = Files(self._path)
        return self._files

    def _format_1(self, *, whole: bool) -> format_1.Content | None:
        """Return what a store of format 1 holds, if that is what is here."""
        if self._has_data():
            return None
        with self._unless_upgraded_meanwhile():
            if old := format_1.read(self._folder, whole=whole):
                return old
            self._refuse_lone_tombstone()
        return None

    def _refuse_lone_tombstone(self) -> None:
        if format_1.is_tombstone(self._folder):
            raise damaged(self.name, f"it is missing, and only {format_1.FILE_NAME} is left")

    def _build(self, header: Header) -> None:
        with self._unless_upgraded_meanwhile():
            if old := format_1.freeze(self._folder):
                header = header._replace(store_id=old.store_id, retention_days=old.retention_days)
                build(self._path, header, old.snapshot, old.blobs)
            else:
                self._refuse_lone_tombstone()
                build(self._path, header)

    @contextmanager
    def _unless_upgraded_meanwhile(self) -> Iterator[None]:
        """Drop an error about the old file if the data folder has come, since its builder replaces that."""
        try:
            yield
        except StoreError:
            if not self._has_data():
                raise

    def _open_to_append(self, number: int, *, must_exist: bool = False) -> Segment | None:
        """Return a segment that is safe to append to, or None if the log has gone past it."""
        files = self._opened()
        files.check_header()
        if must_exist and not (files.path / f"{number}.segment").exists():
            read_tail(files, None)  # which raises, unless it was only compacted
            return None
        segment = files.segment(number, to_append=True)
        # Only now: had we slept through a compaction, we would have made a file that nobody reads.
        if max(files.listing()) > number:
            return None
        files.check_header()  # A later version raises the least reader, and then seals the last segment.
        return segment

    def _sync_through(self, end: int) -> bool:
        """Force the log to the disk up to a position, and note that. Return False if a compaction cut in."""
        files = self._opened()
        synced, covered = files.synced(), files.listing().snapshot * SEGMENT_SPAN
        if synced.end >= end:
            return True
        start = max(synced.end, covered)
        if (stretch := read_stretch(files, start, end)) is None:
            return False
        for number in range(start // SEGMENT_SPAN, end // SEGMENT_SPAN + 1):
            with suppress(FileNotFoundError):  # A durable snapshot has replaced it.
                sync_file(files.path / f"{number}.segment")
        sync_folder(files.path)
        with suppress(OSError):  # On a full disk the commits are safe all the same.
            files.write_synced(end, [gap for gap in (*synced.gaps, *stretch.gaps) if gap[0] >= covered])
        return True

    def _tidy(self, room: int) -> None:
        if self._has_covered_segments:
            with suppress(OSError, StoreError):
                self._opened().check_header()
                self._remove_covered(room)

    def _remove_covered(self, room: int) -> None:
        """Delete what the newest snapshot replaces, but for recent segments that fit in `room` bytes."""
        self._has_covered_segments = False
        names = os.listdir(self._path)
        *older, newest = numbered(names, "snapshot") or [0]
        sync_folder(self._path)  # Its writer may not have got to that.
        for number in older:
            remove(self._path / f"{number}.snapshot")
        for number in reversed(numbered(names, "segment")):
            path = self._path / f"{number}.segment"
            with suppress(FileNotFoundError):
                if number < newest:
                    status = path.stat()
                    room -= status.st_size
                    if room > 0 and abs(time.time() - status.st_mtime) < COVERED_SECONDS:
                        self._has_covered_segments = True
                    else:
                        remove(path)

    def _chunks_before(self, snapshot: int) -> Iterator[bytes]:
        with self._reporting("read"):
            yield from chunks_before(self._opened(), snapshot)

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, FileNotFoundError) and self._files is not None:
                self._files.check_header()
            raise self._failure(action, error) from error

    def _failure(self, action: str, error: OSError) -> StoreError:
        hint = "; is the disk full?" if error.errno in (ENOSPC, EDQUOT, EFBIG) else ""
        return StoreError(f"can't {action} {self.name}: {error.strerror or error}{hint}")
