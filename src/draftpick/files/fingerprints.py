"""What is remembered of an imported row: enough to know it again, or to suspect that another is the same."""

from collections.abc import Callable
from hashlib import blake2b
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from draftpick.files.cells import MEASURES
from draftpick.files.lookalikes import looks
from draftpick.limits import MAX_CLOCK_SKEW

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Prints = NDArray[np.void]

# Stores hold these, so neither the layout nor the hashes may change.
PRINT = np.dtype(
    [
        ("row", "<u8"),  # a hash of every value, the same in every format
        ("pair", "<u8"),  # of the `looks` of the agent and the task type
        ("task", "<u8"),  # of those and the task_id; 0 if there is none
        ("time", "<i8"),  # epoch microseconds; if there is none, those of the import
        ("grain", "u1"),  # how exactly its file tells times, as an index into GRAINS
    ]
)
DAY = 86_400_000_000
GRAINS = np.array([1, 1_000, 1_000_000, 60_000_000, DAY, 1 << 62])
SECOND, NO_TIME = 2, 5
_ZONE_STEP = DAY // 96  # Time zones differ by quarters of an hour.
_SHORTEST_STRETCH, _LONGEST_STRETCH = 16, 256
_ODD = np.uint64(0x9E3779B97F4A7C15)

# A spreadsheet saves the id 007 as 7, and pandas saves 7 as 7.0 once the column has a gap.
_WHOLE_NUMBER = r"^0*(\d+)(\.0+)?$"


def of(table: pa.Table, now: int) -> Prints:
    """Return the fingerprint of each checked outcome. A missing column counts as nulls."""
    if "task_id" in table.column_names:
        ids = pc.replace_substring_regex(pc.utf8_trim_whitespace(table["task_id"]), _WHOLE_NUMBER, r"\1")
        table = table.drop_columns("task_id").append_column("task_id", ids)
    prints = np.zeros(table.num_rows, PRINT)
    prints["pair"] = pair = _with(table, ("agent", "task_type"), prints["pair"], looks)
    task = _with(table, ("task_id",), pair)
    prints["task"] = np.where(task == pair, 0, task)
    prints["row"] = _with(table, ("agent", "task_type", "success", *MEASURES, "timestamp"), task)
    prints["time"], prints["grain"] = now, NO_TIME
    if "timestamp" in table.column_names:
        times = table["timestamp"].combine_chunks().cast(pa.int64())
        timed, known = _mask(times.is_valid()), times.drop_null().to_numpy()
        prints["time"][timed], prints["grain"][timed] = known, _coarsest_grains(known).min(initial=NO_TIME)
    return prints


def sequence(table: pa.Table, prints: Prints) -> int:
    """Hash the rows in order, with their descriptions. Two runs often have the same count of each verdict."""
    return int(_mix(_with(table, ("description",), prints["row"]) + np.arange(len(prints), dtype="u8")).sum())


class Outline:
    """A file's rows in order, whatever task type and time zone it was read with.

    One such row may be like many others, so a file is known by stretches of them: its first, middle and last.
    A stretch may be all successes, so its first description must match too, if both files have one.
    """

    def __init__(self, table: pa.Table, prints: Prints) -> None:
        times = np.where(prints["grain"] == NO_TIME, 0, prints["time"] % _ZONE_STEP).view(np.uint64)
        rows = _with(table, ("agent", "task_id", "success", *MEASURES), times)
        self._powers = np.full(len(rows), _ODD, np.uint64).cumprod()  # for Karp and Rabin's rolling hash
        self._sums = np.append(np.uint64(0), (rows * self._powers).cumsum())
        length, starts = _stretches(len(rows))
        self._table = table
        stretches = (int(rows[at : at + length] @ self._powers[:length]) for at in starts)
        self.landmarks = (*stretches, *self._descriptions(np.array(starts)).tolist())

    def shared_with(self, count: int, landmarks: tuple[int, ...]) -> Mask:
        """Mark the rows that lie where those of an earlier file, of `count` rows, would."""
        found, (length, starts) = np.zeros(len(self._powers), np.bool_), _stretches(count)
        sums = (self._sums[length:] - self._sums[:-length]) * _ODD
        for start, landmark, text in zip(starts, landmarks, landmarks[len(starts) :], strict=False):
            places = np.flatnonzero(sums == self._powers[: len(sums)] * np.uint64(landmark))
            texts = self._descriptions(places)
            for at in places[(texts == text) | (texts == 0) | (text == 0)][:1]:
                found[max(at - start, 0) : at - start + count] = True
        return found

    def _descriptions(self, places: NDArray[np.intp]) -> Hashes:
        """Hash those of some rows; 0 for none."""
        return _with(self._table.take(places), ("description",), np.zeros(len(places), np.uint64))


def _stretches(count: int) -> tuple[int, tuple[int, int, int]]:
    """Return the length of a file's three stretches, and where they start."""
    length = min(max(count // 3, _SHORTEST_STRETCH), _LONGEST_STRETCH, count)
    return length, (0, (count - length) // 2, count - length)


def time_span(prints: Prints) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return when each outcome can have happened, with the end left out."""
    times, untimed = prints["time"], prints["grain"] == NO_TIME
    lengths = np.where(untimed, int(MAX_CLOCK_SKEW * 1e6), GRAINS[prints["grain"]])
    return np.where(untimed, 0, times), times + lengths


def matched(ours: Hashes, theirs: Hashes) -> Mask:
    """Mark our hashes that equal one of theirs, using each of theirs once, for the first of ours."""
    found = is_in(ours, theirs)
    order, theirs = np.argsort(ours[found], kind="stable"), np.sort(theirs)
    hashes = ours[found][order]
    nth = np.arange(len(hashes)) - np.searchsorted(hashes, hashes)
    partners = np.searchsorted(theirs, hashes) + nth
    found[np.flatnonzero(found)[order]] = partners < np.searchsorted(theirs, hashes, "right")
    return found


def possible_duplicates(new: Prints, old: Prints, unmatched: Mask) -> Mask:
    """Mark the new rows that neither a task_id nor the time tells from an unmatched old one."""
    found = np.zeros(len(new), np.bool_)
    if not unmatched.any():
        return found
    our_kinds, their_kinds = _kinds(new), _kinds(old)
    for our_kind, their_kind in product(np.unique(our_kinds), np.unique(their_kinds[unmatched])):
        rows = our_kinds == our_kind
        ours, theirs = new[rows], old[unmatched & (their_kinds == their_kind)]
        name = "task" if our_kind % 2 and their_kind % 2 else "pair"
        grain = GRAINS[max(our_kind, their_kind) // 2]
        in_time = time_span(ours)[0] < time_span(theirs)[1].max() if their_kind // 2 == NO_TIME else True
        for shift in {0, min(grain, GRAINS[SECOND]) // 2}:  # Parts of a second may be cut off, or rounded.
            keys = (each[name] + ((each["time"] + shift) // grain).view(np.uint64) for each in (ours, theirs))
            found[rows] |= is_in(*keys) & in_time
    return found


def is_in(ours: Hashes, theirs: Hashes) -> Mask:
    """Do as `numpy.isin`, with a hash table in place of a sort."""
    return _mask(pc.is_in(pa.array(ours), pa.array(theirs)))


def _kinds(prints: Prints) -> NDArray[np.uint8]:
    """Return twice each row's grain, plus 1 if it has a task_id."""
    # A log may have had its times cut short, and then have grown. A lone round time is just luck.
    roundness = _coarsest_grains(prints["time"])
    grains = np.maximum(prints["grain"], np.minimum(roundness, np.roll(roundness, 1)))
    kinds: NDArray[np.uint8] = 2 * grains + (prints["task"] != 0)
    return kinds


def _coarsest_grains(times: NDArray[np.int64]) -> NDArray[np.uint8]:
    grains = np.zeros(len(times), np.uint8)
    for size in GRAINS[1:NO_TIME]:
        grains += times // size * size == times
    return grains


def _with(
    table: pa.Table, names: tuple[str, ...], hashes: Hashes, spell: Callable[[str], str] = str
) -> Hashes:
    """Return the hashes, with the known values of these columns mixed in."""
    for salt, name in enumerate(names, start=1):
        if name in table.column_names and table[name].null_count < len(table):
            column = table[name].combine_chunks()
            mixed = _mix(_mix(hashes + np.uint64(salt)) ^ _bits(column, spell))
            hashes = np.where(_mask(column.is_valid()), mixed, hashes) if column.null_count else mixed
    return hashes


def _mask(flags: pa.Array) -> Mask:
    mask: Mask = flags.to_numpy(zero_copy_only=False)
    return mask


def _bits(column: pa.Array, spell: Callable[[str], str]) -> Hashes:
    if pa.types.is_string(column.type):
        distinct = column.dictionary_encode()
        texts = map(spell, distinct.dictionary.to_pylist())
        digests = b"".join([blake2b(text.encode(), digest_size=8).digest() for text in texts])
        bits: Hashes = np.frombuffer(digests, dtype="<u8")[distinct.indices.fill_null(0).to_numpy()]
    else:
        numbers = column if pa.types.is_floating(column.type) else column.cast(pa.int64())
        bits = numbers.fill_null(0).to_numpy().view(np.uint64)
    return bits


def _mix(bits: Hashes) -> Hashes:
    """Apply the finaliser of SplitMix64 (Steele, Lea and Flood, 2014), in place."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits
