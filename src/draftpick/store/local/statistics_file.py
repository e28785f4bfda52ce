"""performance-stats.json: written from a selector's statistics, and read once to start a store."""

import glob
import itertools
import json
import logging
import math
import os
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from draftpick import limits
from draftpick._base import checks
from draftpick._base.fs import drafting, make_folder, publish
from draftpick._core.engine import View, iso_time, statistics_lines
from draftpick.errors import InvalidValue, StoreError
from draftpick.store.local.shared_clock import DAY, note_reading

# Our files begin with exactly these bytes, which tells them from one that someone else would miss.
OPENING = b'{"version": "1.0.0", "agent_stats": [\n'
END = b"\n]}"
SEAL_LENGTH = 33

_LAST_UPDATED = re.compile(rb'"last_updated":"([-+:.T0-9]+)"')

Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]

logger = logging.getLogger("draftpick.store")


class Record(msgspec.Struct):
    """The schema's `agent_stats`."""

    agent_name: str
    task_type: str
    attempts: Count | None = None
    successes: Count | None = None
    failures: Count | None = None
    success_rate: float | None = None
    average_completion_time: float | None = None
    average_quality_score: float | None = None
    average_cost: float | None = None


class Document(msgspec.Struct):
    agent_stats: list[Record]
    version: Annotated[str, msgspec.Meta(pattern=r"\A1(\.\d+)*\Z")] = "1.0.0"


class Totals(msgspec.Struct):
    """A checked record. A mean that is unknown is None."""

    agent: str
    task_type: str
    attempts: int
    successes: int
    duration: float | None
    quality: float | None
    cost: float | None


class StatisticsFile:
    def __init__(self, path: Path, folder: Path, metrics: Sequence[str]) -> None:
        """Read the file, if there is one. `folder` is the store's, which has the clock's readings."""
        self._path, self._folder = path.resolve(), folder
        self._metrics = metrics
        self._content = self._read()

    @property
    def is_ours(self) -> bool:
        return self._content is not None and self._content.startswith(OPENING)

    def check(self) -> None:
        """Raise StoreError as `records` does, but skip the parsing if the file is just as we wrote it."""
        content = self._content or b""
        if not content.endswith(_seal([memoryview(content)[:-SEAL_LENGTH]])):
            self.records()

    def records(self) -> list[Record]:
        """Return the file's records. Raise StoreError unless it is missing or is a whole statistics file."""
        if self._content is None:
            return []
        try:
            document = json.loads(self._content)
            if isinstance(document, list):
                return msgspec.convert(document, list[Record], strict=False)
            return msgspec.convert(document, Document, strict=False).agent_stats
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise self._damaged(str(error)) from None

    def totals(self) -> list[Totals]:
        totals = []
        for number, record in enumerate(self.records(), start=1):
            try:
                totals.append(_checked(record))
            except InvalidValue as error:
                raise self._damaged(f"record {number}: {error}") from None
        return totals

    def keep_original(self) -> None:
        try:
            self._keep_original()
        except OSError as error:
            raise StoreError(f"can't keep a copy of {self._path}: {error.strerror or error}") from error

    def replace(self, view: View, catch_up: Callable[[], None]) -> None:
        """Write the file anew, with no lock.

        It deletes the drafts that were begun earlier, and only then calls `catch_up`, so older figures don't
        win. The store has all that the file would, so a failure is only a warning.
        """
        try:
            make_folder(self._path.parent)
            pattern = _draft_name(Path(glob.escape(self._path.name)), "[0-9a-f]" * 12)
            earlier = list(self._path.parent.glob(pattern))  # first, or two could delete each other's
            with drafting(_new_draft(self._path)) as draft:
                for other in earlier:
                    with suppress(FileNotFoundError, PermissionError):  # Windows can't delete an open file.
                        other.unlink()
                catch_up()
                if not self._has_the_same_seal():
                    self._content = self._read()
                self._check_clock(view)
                pieces = itertools.chain([OPENING], statistics_lines(view.summaries(), self._metrics), [END])
                if changed := _sealed_if_changed(pieces, self._content or b""):
                    self.check()
                    if not self.is_ours:
                        self._keep_original()
                    with suppress(FileNotFoundError):  # A later writer has deleted the draft.
                        publish(draft, self._path, changed)
        except (OSError, StoreError) as error:
            logger.warning("%s was not updated: %s", self._path, error)

    def _check_clock(self, view: View) -> None:
        """Raise StoreError if all in the file has expired, but only by a clock that has just leapt."""
        now, retention = view.now(), view.config.retention_days * DAY
        readings = note_reading(self._folder, now)
        if readings.is_leap(now, retention) and self.is_ours:
            times = _LAST_UPDATED.findall(self._content or b"")
            if times and max(times).decode() < iso_time(max(now - retention, 0)):
                days = (now - readings.confirmed) / DAY
                raise StoreError(f"the clock has leapt {days:,.0f} days; it will be believed in an hour")

    def _has_the_same_seal(self) -> bool:
        """Return whether the file still has the length and the checksum that we read. It may be large."""
        content = self._content or b""
        seal = content[-SEAL_LENGTH:]
        if len(seal) < SEAL_LENGTH or not seal.isspace():
            return False
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(len(content) - SEAL_LENGTH)
            return file.read(SEAL_LENGTH + 1) == seal
        return False

    def _read(self) -> bytes | None:
        try:
            return self._path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StoreError(f"can't read {self._path}: {error.strerror}") from error

    def _keep_original(self) -> None:
        if self._content is None:
            return
        for number in itertools.count(1):
            copy = self._path.with_stem(f"{self._path.stem}.original{f'-{number}' if number > 1 else ''}")
            if not copy.exists():
                with drafting(_new_draft(copy)) as draft:
                    publish(draft, copy, [self._content])
            if copy.read_bytes() == self._content:
                return

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self._path} is damaged or is not a statistics file ({cause}); repair it, or move it away"
        )


def _draft_name(path: Path, tag: str) -> str:
    return f".{path.stem}.{tag}{path.suffix}.draft"


def _new_draft(path: Path) -> Path:
    return path.with_name(_draft_name(path, os.urandom(6).hex()))


def _seal(pieces: Iterable[bytes | memoryview]) -> bytes:
    """Return the ending of our files: their CRC-32 in spaces and tabs, which any JSON reader skips."""
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    return f"{checksum:032b}\n".encode().translate(bytes.maketrans(b"01", b" \t"))


def _sealed_if_changed(pieces: Iterable[bytes], old: bytes) -> list[bytes | memoryview]:
    """Return the new content, or nothing if `old` has it. Pieces that match are not kept."""
    pieces, same = iter(pieces), 0
    for piece in pieces:
        if not old.startswith(piece, same):
            content: list[bytes | memoryview] = [memoryview(old)[:same], piece, *pieces]
            return [*content, _seal(content)]
        same += len(piece)
    return [] if len(old) == same + SEAL_LENGTH else [old[:same], _seal([old[:same]])]


def _checked(record: Record) -> Totals:
    """Check a record, and fill it in: two of the three counts, or attempts and rate, give the rest."""
    attempts, successes, failures = record.attempts, record.successes, record.failures
    if attempts is None:
        attempts = (successes or 0) + (failures or 0)
    if successes is None and failures is not None:
        successes = max(attempts - failures, 0)
    if successes is None:
        successes = round(attempts * (_known(record.success_rate, "success_rate", 1) or 0))
    if successes + (failures or 0) > attempts:
        raise InvalidValue(f"it has more successes and failures than its {attempts} attempts")
    return Totals(
        checks.name(record.agent_name, "agent"),
        checks.name(record.task_type, "task type"),
        attempts,
        successes,
        _known(record.average_completion_time, "average_completion_time", limits.MAX_MEASURE),
        _known(record.average_quality_score, "average_quality_score", 1),
        _known(record.average_cost, "average_cost", limits.MAX_MEASURE),
    )


def _known(value: float | None, field: str, most: float) -> float | None:
    return None if value is None or math.isnan(value) else checks.measure(value, field, most)
