"""A JSON Lines file that is rotated by size and by age, and whose old parts are deleted."""

import json
import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from draftpick._base.fs import owner_only

DAY = 86400
LARGEST_FILE = 16 * 1024 * 1024
LARGEST_TOTAL = 128 * 1024 * 1024  # of the rotated files
LONGEST_SPAN_DAYS = 7


class RotatingFile:
    """`NAME.jsonl`, and before it `NAME.NUMBER.jsonl`. Every line has a `timestamp`.

    Writers must hold the folder's lock.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self._path = folder / f"{name}.jsonl"

    def exists(self) -> bool:
        return self._path.exists() or bool(self._rotated())

    def append(self, lines: Sequence[bytes], times: Sequence[float], retention_days: int) -> None:
        """Add lines, which have no ending. `times` are theirs, in order."""
        span = _span(retention_days)
        while lines:
            with open(self._path, "a+b", buffering=0, opener=owner_only) as file:
                size = _drop_torn_line(file)
                start = _start_of(self._path) if size else times[0]
                count = bisect_left(times, start + span) if size < LARGEST_FILE else 0
                content = memoryview(b"\n".join([*lines[:count], b""]))
                try:
                    while content:
                        content = content[file.write(content) :]
                except OSError:
                    file.truncate(size)
                    raise
            lines, times = lines[count:], times[count:]
            if lines:
                self._rotate()
                self.expire(times[0], retention_days)

    def expire(self, now: float, retention_days: int) -> None:
        """Delete the files whose newest line can only be past retention, and those beyond the total."""
        room = LARGEST_TOTAL
        for path in (path for path in [self._path, *self._rotated()] if path.exists()):
            room -= 0 if path == self._path else path.stat().st_size
            if room < 0 or _start_of(path) + _span(retention_days) < now - retention_days * DAY:
                path.unlink()

    def find(self, pick_id: str) -> Iterator[dict[str, Any]]:
        """Yield the lines with this id: the newest file first, and each file from its start."""
        needle = json.dumps(pick_id).encode()
        yield from _lines_with(self._path, needle, pick_id)
        for path in self._rotated():
            yield from _lines_with(path, needle, pick_id)

    def _rotate(self) -> None:
        newest = max(map(_number_of, self._rotated()), default=0)
        self._path.replace(self._path.with_suffix(f".{newest + 1:06}.jsonl"))

    def _rotated(self) -> list[Path]:
        """Return the rotated files, newest first."""
        paths = self._path.parent.glob(f"{self._path.stem}.*.jsonl")
        return sorted(filter(_number_of, paths), key=_number_of, reverse=True)


def _span(retention_days: int) -> int:
    """Return the seconds that one file may cover."""
    return DAY * max(1, min(retention_days, LONGEST_SPAN_DAYS))


def _number_of(path: Path) -> int:
    number = path.stem.partition(".")[2]
    return int(number) if number.isdecimal() else 0


def _start_of(path: Path) -> float:
    with path.open("rb") as file:
        try:
            return datetime.fromisoformat(json.loads(file.readline())["timestamp"]).timestamp()
        except (ValueError, LookupError, TypeError):  # Another program's lines need have no time.
            return os.fstat(file.fileno()).st_mtime


def _drop_torn_line(file: IO[bytes]) -> int:
    """Cut off the half line of a writer that was killed, and return the size that is left."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read(1) in (b"", b"\n"):
        return size
    file.seek(0)
    whole, newline, last = file.read().rpartition(b"\n")
    try:
        json.loads(last)
    except ValueError:
        return file.truncate(len(whole + newline))
    return size + file.write(b"\n")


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
