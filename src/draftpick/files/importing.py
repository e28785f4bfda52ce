"""Importing outcomes once, even from a log that has grown since the last time.

The store keeps a key for each import: the number of rows and a digest of them. The digest is a sum over
rows, so it ignores their order, and one running sum gives the digest of every prefix. The key ends with
the hashes of a few rows, which give away a table that holds only a part of that import.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from draftpick.errors import InvalidValue
from draftpick.files.cells import MEASURES, REQUIRED
from draftpick.files.outcomes import FROM_STATISTICS, checked_outcomes

if TYPE_CHECKING:
    from draftpick import Selector

Hashes = NDArray[np.uint64]

# Stores hold keys made from these, so their order must not change.
_IDENTIFYING = ("timestamp", "task_id")
_HASHED = (*REQUIRED, *MEASURES, *_IDENTIFYING)
_SAMPLE_SIZE = 12
_SAMPLE_SHIFT = np.uint64(16)  # A sampled row keeps 48 bits of its hash.
_KEY = re.compile(r"(\d+:[0-9a-f]{16})((?: [0-9a-f]{1,12})+)")  # `ingest` may have been given any other

_REMEDY = "or give --again (again=True) to count every row as new"


class Imported(NamedTuple):
    """Rows that were taken, rows past retention, and rows that an earlier import had brought."""

    taken: int
    expired: int
    repeated: int


def import_outcomes(selector: "Selector", outcomes: object, *, again: bool = False) -> Imported:
    """Ingests a table of outcomes, less the rows that the store has imported before.

    Earlier imports are recognised as the whole table, its first rows, its last rows or its oldest rows.
    A table that overlaps the store's history in another way is refused. With `again`, every row is new.
    """
    table = checked_outcomes(outcomes)
    if not table.num_rows:
        return Imported(0, 0, 0)
    is_export = isinstance(outcomes, pa.Table) and outcomes.schema.metadata == FROM_STATISTICS
    if is_export and not again and _has_the_counts(selector, table):
        return Imported(0, 0, table.num_rows)
    hashes = _row_hashes(table)
    digest = _digest(len(hashes), hashes.sum())
    samples = {match[1]: match[2] for match in map(_KEY.fullmatch, selector.imports) if match}
    unseen, unmatched = _unseen(table, hashes, () if again else samples)
    fresh = table.filter(unseen)
    if not fresh.num_rows:
        return Imported(0, 0, table.num_rows)
    if is_export and not again:
        _check_pairs_are_new(selector, fresh)
    elif unmatched:
        _check_rows_are_new(fresh, hashes[unseen], [samples[known] for known in unmatched])
    _warn_of_lookalikes(selector, fresh)
    result = selector.ingest(fresh, key=None if digest in samples else f"{digest} {_sample(hashes)}")
    # Another process may have imported the same rows a moment ago.
    repeated = table.num_rows if result.repeated else table.num_rows - fresh.num_rows
    return Imported(result.taken, result.expired, repeated)


def _has_the_counts(selector: "Selector", outcomes: pa.Table) -> bool:
    theirs = outcomes.group_by(["agent", "task_type"]).aggregate([("success", "count"), ("success", "sum")])
    ours = _rows(selector.stats(), "agent_name", "task_type", "attempts", "successes")
    return _rows(theirs, "agent", "task_type", "success_count", "success_sum") <= ours


def _check_pairs_are_new(selector: "Selector", outcomes: pa.Table) -> None:
    """Counts don't say which outcomes they are of, so any pair with a history may have them already."""
    theirs = _rows(outcomes.group_by(["agent", "task_type"]).aggregate([]), "agent", "task_type")
    ours = _rows(selector.stats().filter(pc.field("attempts") > 0), "agent_name", "task_type")
    if shared := theirs & ours:
        agent, task_type = min(shared)
        raise InvalidValue(
            f"the store already has outcomes of {agent!r} on {task_type!r}, which these statistics may "
            f"include; import them into a new store, {_REMEDY}"
        )


def _check_rows_are_new(table: pa.Table, hashes: Hashes, samples: list[str]) -> None:
    """With no time or id, a row that equals an earlier one may well be another outcome."""
    earlier = pa.array([int(word, 16) for sample in samples for word in sample.split()], pa.uint64())
    alike = table.filter(pc.is_in(pa.array(hashes >> _SAMPLE_SHIFT), earlier))
    for name in _IDENTIFYING:
        if name in alike.column_names and (found := alike.filter(alike[name].is_valid())):
            [row] = found.select(["agent", name]).slice(0, 1).to_pylist()
            raise InvalidValue(
                f"some of these rows were imported before, such as that of {row['agent']!r} with the {name} "
                f"{str(row[name])!r}, and they can't all be told from the new ones; remove them, {_REMEDY}"
            )
    if alike:
        warnings.warn(
            "some rows equal those of an earlier import; with no timestamp or task_id, they count as new",
            stacklevel=3,
        )


def _rows(table: pa.Table, *names: str) -> set[tuple[Any, ...]]:
    return set(zip(*(table[name].to_pylist() for name in names), strict=True))


def _warn_of_lookalikes(selector: "Selector", table: pa.Table) -> None:
    """Names are exact, so one that a spreadsheet capitalised would quietly start a history of its own."""
    configured = [kind.type for kind in selector.config.task_types]
    for column, known in (("agent", selector.agents), ("task_type", configured)):
        new = dict.fromkeys(table[column].unique().to_pylist())
        by_looks = {}
        for name in known:
            by_looks[_looks(name)] = name
            new.pop(name, None)
        for name in new:
            other = by_looks.setdefault(_looks(name), name)
            if other != name:
                warnings.warn(
                    f"{column} {name!r} is kept apart from {other!r}: names are exact", stacklevel=3
                )
                break


def _looks(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .")


def _digest(rows: int, total: np.uint64) -> str:
    return f"{rows}:{int(total):016x}"


def _sample(hashes: Hashes) -> str:
    """Rows spread evenly from the first to the last, since the next part of a log overlaps at an end."""
    rows = np.linspace(0, len(hashes) - 1, _SAMPLE_SIZE).round().astype(np.int64)
    return " ".join(f"{bits:x}" for bits in np.unique(hashes[rows] >> _SAMPLE_SHIFT).tolist())


def _unseen(table: pa.Table, hashes: Hashes, known: Iterable[str]) -> tuple[NDArray[np.bool_], list[str]]:
    """The rows that are left when earlier imports are taken off the table's ends, and the imports left."""
    sizes = {key: int(key.partition(":")[0]) for key in known}
    unseen = np.ones(len(hashes), dtype=np.bool_)
    orders = list(_orders(table)) if sizes else []
    while orders:
        matches = [(_prefixes(hashes[order], sizes), order) for order in orders]
        found, order = max(matches, key=lambda match: max(match[0].values(), default=0))
        if not found:
            break
        unseen[order[: max(found.values())]] = False
        # The shorter ones are earlier states of the same log, and must not account for other rows too.
        sizes = {key: size for key, size in sizes.items() if key not in found}
        orders = [order[unseen[order]] for order in orders]
    return unseen, list(sizes)


def _prefixes(hashes: Hashes, sizes: dict[str, int]) -> dict[str, int]:
    """The imports that these rows begin with."""
    digests = np.cumsum(hashes)
    fitting = ((key, size) for key, size in sizes.items() if 0 < size <= len(digests))
    return {key: size for key, size in fitting if _digest(size, digests[size - 1]) == key}


def _orders(table: pa.Table) -> Iterator[NDArray[np.int64]]:
    """The orders in which a log's old rows may come first."""
    rows = np.arange(table.num_rows)
    yield rows
    yield rows[::-1]
    if "timestamp" in table.column_names:
        yield pc.sort_indices(table["timestamp"]).to_numpy().astype(np.int64)


def _row_hashes(table: pa.Table) -> Hashes:
    """A hash of each row's values, the same in every format. A missing column counts as nulls."""
    hashes = np.zeros(table.num_rows, dtype=np.uint64)
    for salt, name in enumerate(_HASHED, start=1):
        if name in table.column_names:
            column = table[name].combine_chunks()
            known = column.is_valid().to_numpy(zero_copy_only=False)
            hashes[known] = _mix(_mix(hashes[known] + np.uint64(salt)) ^ _bits(column.drop_null()))
    return hashes


def _bits(column: pa.Array) -> Hashes:
    if pa.types.is_string(column.type):
        distinct = column.dictionary_encode()
        texts = distinct.dictionary.cast(pa.binary()).to_pylist()
        digests = b"".join([blake2b(text, digest_size=8).digest() for text in texts])
        bits: Hashes = np.frombuffer(digests, dtype="<u8")[distinct.indices.to_numpy()]
    else:
        numbers = column if pa.types.is_floating(column.type) else column.cast(pa.int64())
        bits = numbers.to_numpy().view(np.uint64)
    return bits


def _mix(bits: Hashes) -> Hashes:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
