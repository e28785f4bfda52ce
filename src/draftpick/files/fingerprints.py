"""What is remembered of an imported row: enough to know it again, or to suspect that another is the same."""

from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from draftpick.files.cells import MEASURES, REQUIRED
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
MICROSECONDS_A_DAY = 86_400_000_000
GRAINS = np.array([1, 1_000, 1_000_000, 60_000_000, MICROSECONDS_A_DAY, 1 << 62])
SECOND, NO_TIME = 2, 5

# A spreadsheet saves the id 007 as 7, and pandas saves 7 as 7.0 once the column has a gap.
_WHOLE_NUMBER = r"^0*(\d+)(\.0+)?$"


def fingerprints(table: pa.Table, now: int) -> Prints:
    """Return the fingerprint of each checked outcome. A missing column counts as nulls."""
    if "task_id" in table.column_names:
        ids = pc.replace_substring_regex(pc.utf8_trim_whitespace(table["task_id"]), _WHOLE_NUMBER, r"\1")
        table = table.drop_columns("task_id").append_column("task_id", ids)
    prints = np.zeros(table.num_rows, PRINT)
    prints["pair"] = pair = _with(table, ("agent", "task_type"), prints["pair"], looks)
    task = _with(table, ("task_id",), pair)
    prints["task"] = np.where(task == pair, 0, task)
    prints["row"] = _with(table, (*REQUIRED, *MEASURES, "timestamp"), task)
    prints["time"], prints["grain"] = now, NO_TIME
    if "timestamp" in table.column_names:
        times = table["timestamp"].combine_chunks().cast(pa.int64())
        timed, known = _is_valid(times), times.drop_null().to_numpy()
        prints["time"][timed], prints["grain"][timed] = known, _coarsest_grains(known).min(initial=NO_TIME)
    return prints


def time_span(prints: Prints) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return when each outcome can have happened, with the end left out."""
    times, untimed = prints["time"], prints["grain"] == NO_TIME
    lengths = np.where(untimed, int(MAX_CLOCK_SKEW * 1e6), GRAINS[prints["grain"]])
    return np.where(untimed, 0, times), times + lengths


def same_rows(ours: Prints, theirs: Prints) -> tuple[Mask, Mask]:
    """Pair off the rows that are equal, and have a task_id or a time so exact that this is no accident."""
    return _matched(ours, theirs), _matched(theirs, ours)


def suspects(ours: Prints, theirs: Prints) -> Mask:
    """Mark our rows that may repeat one of theirs: neither a task_id nor the time tells them apart."""
    found, ours = np.zeros(len(ours), np.bool_), ours.copy()
    # A log may have had its times cut short, and then have grown. A lone round time is just luck.
    roundness = _coarsest_grains(ours["time"])
    ours["grain"] = np.maximum(ours["grain"], np.minimum(roundness, np.roll(roundness, 1)))
    for (our_rows, our_ids, our_grain), (their_rows, their_ids, their_grain) in product(
        _kinds(ours), _kinds(theirs)
    ):
        if our_ids and their_ids:
            found[our_rows] |= np.isin(ours["task"][our_rows], theirs["task"][their_rows])
        else:
            found[our_rows] |= _coincide(ours[our_rows], theirs[their_rows], max(our_grain, their_grain))
    return found


def copies(new: Prints, old: Prints) -> Mask:
    """Mark a file's new rows that equal its old ones, as when files that overlap were joined."""
    # A log that is still being written may well repeat a row within its last second.
    is_last = (new["task"] == 0) & (new["time"] == old["time"].max(initial=0))
    found: Mask = np.isin(new["row"], old["row"]) & _is_telling(new) & ~is_last
    return found


def _coarsest_grains(times: NDArray[np.int64]) -> NDArray[np.uint8]:
    grains = np.zeros(len(times), np.uint8)
    for size in GRAINS[1:NO_TIME]:
        grains += times % size == 0
    return grains


def _matched(ours: Prints, theirs: Prints) -> Mask:
    """Mark our rows that equal one of theirs, using each of theirs once."""
    order, known = np.argsort(ours["row"]), np.sort(theirs["row"][_is_telling(theirs)])
    rows = ours["row"][order]
    nth = np.arange(len(rows)) - np.searchsorted(rows, rows)
    matched = np.empty(len(rows), np.bool_)
    matched[order] = nth < np.searchsorted(known, rows, "right") - np.searchsorted(known, rows)
    return matched & _is_telling(ours)


def _is_telling(prints: Prints) -> Mask:
    telling: Mask = (prints["task"] != 0) | (prints["grain"] <= SECOND)
    return telling


def _kinds(prints: Prints) -> Iterator[tuple[Mask, bool, int]]:
    """Yield groups of rows, with whether they have ids and with their grain."""
    kinds = 2 * prints["grain"] + (prints["task"] != 0)
    for kind in np.unique(kinds).tolist():
        yield kinds == kind, bool(kind % 2), kind // 2


def _coincide(ours: Prints, theirs: Prints, grain: int) -> Mask:
    """Mark our rows that have the pair of one of theirs, and its time at this grain."""

    def keys(prints: Prints, shift: int) -> Hashes:
        keys: Hashes = prints["pair"] + ((prints["time"] + shift) // GRAINS[grain]).astype(np.uint64)
        return keys

    if grain == NO_TIME:
        (our_starts, our_ends), (their_starts, their_ends) = time_span(ours), time_span(theirs)
        overlap = (our_starts < their_ends.max()) & (our_ends > their_starts.min())
        found: Mask = np.isin(ours["pair"], theirs["pair"]) & overlap
    else:
        half = GRAINS[min(grain, SECOND)] // 2  # Parts of a second may have been cut off, or rounded.
        found = np.isin(keys(ours, 0), keys(theirs, 0)) | np.isin(keys(ours, half), keys(theirs, half))
    return found


def _with(
    table: pa.Table, names: tuple[str, ...], hashes: Hashes, spell: Callable[[str], str] = str
) -> Hashes:
    """Return the hashes, with the known values of these columns mixed in."""
    hashes = hashes.copy()
    for salt, name in enumerate(names, start=1):
        if name in table.column_names:
            column = table[name].combine_chunks()
            known = _is_valid(column)
            hashes[known] = _mix(_mix(hashes[known] + np.uint64(salt)) ^ _bits(column.drop_null(), spell))
    return hashes


def _is_valid(column: pa.Array) -> Mask:
    mask: Mask = column.is_valid().to_numpy(zero_copy_only=False)
    return mask


def _bits(column: pa.Array, spell: Callable[[str], str]) -> Hashes:
    if pa.types.is_string(column.type):
        distinct = column.dictionary_encode()
        texts = map(spell, distinct.dictionary.to_pylist())
        digests = b"".join([blake2b(text.encode(), digest_size=8).digest() for text in texts])
        bits: Hashes = np.frombuffer(digests, dtype="<u8")[distinct.indices.to_numpy()]
    else:
        numbers = column if pa.types.is_floating(column.type) else column.cast(pa.int64())
        bits = numbers.to_numpy().view(np.uint64)
    return bits


def _mix(bits: Hashes) -> Hashes:
    """Apply the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
