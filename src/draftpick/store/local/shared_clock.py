"""The time that the processes in a folder bear out, so that one wrong clock destroys nothing."""

import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from draftpick._base.fs import owner_only

HOUR = 3600
DAY = 86400
_FORMAT = struct.Struct("<3d")


class Readings(NamedTuple):
    """Clock readings, in epoch seconds. One is confirmed when the next is at least an hour later."""

    confirmed_before: float
    confirmed: float
    latest: float

    def after(self, now: float) -> "Readings":
        if now < self.latest + HOUR:
            return self._replace(latest=min(self.latest, now))
        if self.latest < self.confirmed <= now:  # The latest came from a clock that was behind.
            return self._replace(latest=now)
        return Readings(self.confirmed, self.latest, now)

    def is_leap(self, now: float, seconds: float) -> bool:
        """Return whether `now` is over `seconds` after the confirmed time, and such gaps are rare."""
        return now - self.confirmed > seconds >= self.confirmed - self.confirmed_before


def note_reading(folder: Path, now: float) -> Readings:
    """Add a reading to those in the folder. It takes no lock: a lost one only delays a confirmation."""
    with open(folder / "files.clock", "r+b", buffering=0, opener=_creating) as file:
        try:
            known = Readings(*_FORMAT.unpack(file.read()))
        except struct.error:
            known = None
        readings = (known or _first_readings(folder, now)).after(now)
        if readings != known:
            file.seek(0)
            file.write(_FORMAT.pack(*readings))
            file.truncate()
    return readings


def _creating(path: str, flags: int) -> int:
    return owner_only(path, flags | os.O_CREAT)


def _first_readings(folder: Path, now: float) -> Readings:
    """Start from when the logs were last written, if there are any."""
    times = []
    for path in folder.glob("*-log.jsonl"):
        with suppress(FileNotFoundError):
            times.append(path.stat().st_mtime)
    start = max(times, default=now)
    return Readings(start, start, start)
