"""Reading what a damaged folder still holds. Nothing here writes to it."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from draftpick._core.segments import SEGMENT_FRAMING, SEGMENT_SPAN
from draftpick.errors import StoreError
from draftpick.store.backends.folder import format_1
from draftpick.store.backends.folder.files import (
    CHECKSUM_SIZE,
    DATA_FOLDER,
    FIRST_SEGMENT,
    Files,
    Synced,
    numbered,
    surviving_id,
)
from draftpick.store.backends.folder.history import Link, history_start, links
from draftpick.store.backends.folder.reading import is_excused
from draftpick.store.batches import sound_batches
from draftpick.store.remains import Remains

Result = TypeVar("Result")


def salvage(folder: Path) -> Remains | None:
    """Return what is left of the store in a folder, or None if it never had one."""
    path = folder / DATA_FOLDER
    try:
        return _salvage(path) if os.path.lexists(path) else format_1.salvage(folder)
    except OSError as error:
        raise StoreError(f"can't read {error.filename or path}: {error.strerror or error}") from error


def _salvage(path: Path) -> Remains:
    remains = Remains(surviving_id(path))
    files, names = Files(path, remains.store_id or 0), os.listdir(path)
    remains.retention_days = _if_sound(lambda: files.setting("retention_days"))
    remains.history_limit = _if_sound(lambda: files.setting("history_limit"))
    every_link = _if_sound(lambda: links(files)) or []
    # With no snapshot, the history stands in for it as far as it goes.
    first = max(numbered(names, "snapshot") or [FIRST_SEGMENT, *(link.end for link in every_link)])
    content, is_cut = _content(files, f"{first}.snapshot")
    remains.keep_snapshot(content, is_cut=is_cut and remains.store_id is not None)
    _salvage_history(files, every_link, first, remains)
    synced = _if_sound(files.synced) or Synced(0, frozenset())
    last = max(first, synced.end // SEGMENT_SPAN, *numbered(names, "segment"))
    for number in range(first, last + 1):
        _salvage_segment(files, number, synced, remains)
    return remains


def _salvage_history(files: Files, every_link: list[Link], end: int, remains: Remains) -> None:
    """Go back from the snapshot, over any gap, to where the history was let go."""
    start = _if_sound(lambda: history_start(files)) or FIRST_SEGMENT
    for link in reversed(every_link):
        if start < link.end <= end:
            if link.end < end:
                remains.lose_rows(f"the history of segments {link.end} to {end - 1}")
            content, is_cut = _content(files, link.name)
            remains.keep_chunk(link.name, content or b"", is_cut=is_cut and remains.store_id is not None)
            end = link.start
    if end > start:
        remains.lose_rows(f"the history before segment {end}")
    remains.chunks.reverse()


def _salvage_segment(files: Files, number: int, synced: Synced, remains: Remains) -> None:
    name, start = f"{number}.segment", number * SEGMENT_SPAN
    if (content := _if_sound((files.path / name).read_bytes)) is None:
        remains.lose_changes(f"all of {name}")
        return
    if remains.store_id is None:  # The frames can't be checked without it, but their batches can.
        remains.blobs.append(sound_batches(content))
        return
    scan = files.segment(number).scan(start, start + len(content), is_followed=True)
    bad = [gap for gap in scan.gaps if gap[0] in scan.damage or not is_excused(gap, synced)]
    # A bad frame may have sound batches. Void frames then come too, and are skipped as second copies.
    remains.blobs.append(sound_batches(content) if bad else scan.payloads)
    for gap_start, gap_end in bad:
        gap = content[gap_start - start : gap_end - start]
        if (lost := len(gap) - len(sound_batches(gap))) != SEGMENT_FRAMING:
            remains.lose_changes(f"{lost:,} bytes at offset {gap_start - start:,} of {name}")
    rest = scan.end, start + SEGMENT_SPAN
    if not scan.is_sealed and not is_excused(rest, synced):
        remains.lose_changes(f"anything after offset {len(content):,} of {name}")


def _content(files: Files, name: str) -> tuple[bytes | None, bool]:
    """Return a file's content, sound or not, and whether it fails its checksum."""
    if (content := _if_sound(lambda: files.read(name))) is not None:
        return content, False
    return _if_sound(lambda: (files.path / name).read_bytes()[CHECKSUM_SIZE:]), True


def _if_sound(read: Callable[[], Result]) -> Result | None:
    """Return None for damage. Lacking the right to read is no damage, so that is raised."""
    with suppress(StoreError):
        try:
            return read()
        except PermissionError:
            raise
        except OSError:
            pass
    return None
