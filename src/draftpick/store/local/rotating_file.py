"""A JSON Lines file that is rotated by size and by age, and whose old parts are deleted."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from io import FileIO
from pathlib import Path
from typing import Any

from draftpick.store.local.appending import append_lines, open_to_append
from draftpick.store.local.shared_clock import DAY

LARGEST_FILE = 16 * 1024 * 1024
LARGEST_TOTAL = 128 * 1024 * 1024  # of the rotated files
LONGEST_SPAN_DAYS = 7
LONGEST_START = 64 * 1024  # bytes of a line before its time

_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"]+)"')


class RotatingFile:
    """`NAME.jsonl`, and before it `NAME.NUMBER.TAG.jsonl`. Every line has a `timestamp`.

    There is no lock. Only parts are deleted, and the random tag keeps a part's name from being used twice.
    So a writer that is late, however long, at worst adds to a part or makes a short one.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self._path = folder / f"{name}.jsonl"

    def append(self, lines: bytes | memoryview, time: float, retention_days: int) -> None:
        """Add whole lines, all of the same UTC day as `time`."""
        with open_to_append(self._path) as file:
            # A line from a wrong clock gets a part of its own, so that it decides no other's fate.
            size, days = file.tell(), time // DAY - _start_of(file) // DAY
            if size == 0 or (size < LARGEST_FILE and -1 <= days < _span(retention_days)):
                append_lines(file, lines, self._paths)
                return
        with suppress(FileNotFoundError):
            self._rotate()
        with open_to_append(self._path) as file:
            append_lines(file, lines, self._paths)

    def expire(self, now: float, confirmed: float, retention_days: int) -> None:
        """Delete the files whose newest line can only have been past retention at the `confirmed` time."""

        def is_expired(path: Path) -> bool:
            with FileIO(path) as file:
                start = _start_of(file)
            if start > now + DAY and confirmed <= now:  # Its clock was ahead, so date it by the file.
                if path.stat().st_mtime > now + DAY:
                    os.utime(path, (now, now))
                start = path.stat().st_mtime
            return (start // DAY + _span(retention_days) + retention_days) * DAY < min(now, confirmed)

        with suppress(FileNotFoundError):
            if is_expired(self._path):
                self._rotate()
        for path in self._rotated():
            with suppress(FileNotFoundError):
                if is_expired(path):
                    path.unlink()

    def find(self, pick_id: str) -> Iterator[dict[str, Any]]:
        """Yield the lines with this id: the newest file first, and each file from its start."""
        needle = json.dumps(pick_id).encode()
        for path in self._paths():
            yield from _lines_with(path, needle, pick_id)

    def _rotate(self) -> None:
        """Make the file a part, and delete the parts beyond the total."""
        number = max(map(_number_of, self._rotated()), default=0) + 1
        with suppress(PermissionError):  # On Windows, while it is being read. The next write tries again.
            self._path.rename(self._path.with_suffix(f".{number:06}.{os.urandom(4).hex()}.jsonl"))
        room = LARGEST_TOTAL
        for path in self._rotated():
            with suppress(FileNotFoundError, PermissionError):
                room -= path.stat().st_size
                if room < 0:
                    path.unlink()

    def _paths(self) -> Iterator[Path]:
        """Yield the file, and only then list the parts, as it may have become one."""
        yield self._path
        yield from self._rotated()

    def _rotated(self) -> list[Path]:
        """Return the parts, newest first."""
        paths = self._path.parent.glob(f"{self._path.stem}.*.jsonl")
        return sorted(filter(_number_of, paths), key=_number_of, reverse=True)


def _span(retention_days: int) -> int:
    """Return the UTC days that one file may cover."""
    return max(1, min(retention_days, LONGEST_SPAN_DAYS))


def _number_of(path: Path) -> int:
    number = path.name.split(".")[1]
    return int(number) if number.isdecimal() else 0


def _start_of(file: FileIO) -> float:
    """Return the time of the first line. Another program's need have none, so then it is the file's."""
    file.seek(0)
    if found := _TIMESTAMP.search(file.read(LONGEST_START)):
        with suppress(ValueError):
            return datetime.fromisoformat(found[1].decode()).timestamp()
    return os.fstat(file.fileno()).st_mtime


def _lines_with(path: Path, needle: bytes, pick_id: str) -> Iterator[dict[str, Any]]:
    try:
        lines = [line for line in path.read_bytes().splitlines() if needle in line]
    except FileNotFoundError:
        return
    for line in lines:
        try:
            entry = json.loads(line)
        except ValueError:  # It is still being written.
            continue
        if isinstance(entry, dict) and entry.get("id") == pick_id:
            yield entry
