"""Importing outcomes once, even from a log that has grown since the last time.

The store keeps a key for each import: the number of rows and a digest of them. The digest is a sum over
rows, so it ignores their order, and one running sum gives the digest of every prefix.
"""

import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from draftpick.files.cells import MEASURES, REQUIRED
from draftpick.files.outcomes import FROM_STATISTICS, checked_outcomes

if TYPE_CHECKING:
    from draftpick import Selector

Hashes = NDArray[np.uint64]

# Stores hold keys made from these, so their order must not change.
_HASHED = (*REQUIRED, *MEASURES, "timestamp", "task_id")


class Imported(NamedTuple):
    """Rows that were taken, rows past retention, and rows that an earlier import had brought."""

    taken: int
    expired: int
    repeated: int


def import_outcomes(selector: "Selector", outcomes: object, *, again: bool = False) -> Imported:
    """Ingests a table of outcomes, less the rows that the store has imported before.

    Earlier imports are recognised as the whole table, its first rows, its last rows or its oldest rows.
    With `again`, every row is taken as new.
    """
    table = checked_outcomes(outcomes)
    if not table.num_rows:
        return Imported(0, 0, 0)
    if not again and _is_own_export(selector, outcomes):
        return Imported(0, 0, table.num_rows)
    hashes = _row_hashes(table)
    key = _key(len(hashes), hashes.sum())
    known = selector.imports
    fresh = table if again else table.filter(_unseen(table, hashes, known))
    if not fresh.num_rows:
        return Imported(0, 0, table.num_rows)
    _warn_of_lookalikes(selector, fresh)
    result = selector.ingest(fresh, key=None if key in known else key)
    # Another process may have imported the same rows a moment ago.
    repeated = table.num_rows if result.repeated else table.num_rows - fresh.num_rows
    return Imported(result.taken, result.expired, repeated)


def _is_own_export(selector: "Selector", outcomes: Any) -> bool:
    """Whether the outcomes were made from statistics whose every count the selector already has."""
    if not isinstance(outcomes, pa.Table) or outcomes.schema.metadata != FROM_STATISTICS:
        return False
    theirs = outcomes.group_by(["agent", "task_type"]).aggregate([("success", "count"), ("success", "sum")])
    ours = _rows(selector.stats(), "agent_name", "task_type", "attempts", "successes")
    return _rows(theirs, "agent", "task_type", "success_count", "success_sum") <= ours


def _rows(table: pa.Table, *names: str) -> set[tuple[object, ...]]:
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


def _key(rows: int, digest: np.uint64) -> str:
    return f"{rows}:{int(digest):016x}"


def _unseen(table: pa.Table, hashes: Hashes, known: Iterable[str]) -> NDArray[np.bool_]:
    """Which rows are left when earlier imports are taken off the table's ends, longest first."""
    sizes = {key: int(rows) for key in known if (rows := key.partition(":")[0]).isdecimal()}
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
    return unseen


def _prefixes(hashes: Hashes, sizes: dict[str, int]) -> dict[str, int]:
    """The imports that these rows begin with."""
    digests = np.cumsum(hashes)
    fitting = ((key, size) for key, size in sizes.items() if 0 < size <= len(digests))
    return {key: size for key, size in fitting if _key(size, digests[size - 1]) == key}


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
