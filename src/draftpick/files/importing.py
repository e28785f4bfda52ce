"""Importing each outcome once: a row is new, or known, or the table is refused."""

from datetime import UTC, datetime
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from draftpick._base.note_keys import IMPORT_RECEIPTS, IMPORT_TURNS
from draftpick._core.engine import Events
from draftpick.errors import InvalidValue
from draftpick.files import receipts
from draftpick.files.fingerprints import (
    MICROSECONDS_A_DAY,
    NO_TIME,
    Mask,
    Prints,
    copies,
    fingerprints,
    same_rows,
    suspects,
    time_span,
)
from draftpick.files.lookalikes import warn_of_lookalikes
from draftpick.files.outcomes import FROM_HISTORY, FROM_STATISTICS, checked_outcomes
from draftpick.files.receipts import Receipt
from draftpick.reasons import warn_of_expired
from draftpick.selector import Selector
from draftpick.selector.ingest import ingest

# Each import claims the next turn in the ledger's notes, so of two that race, one starts again.
_TURNS_KEPT = 1_000

_REMEDY = "give --again (again=True) to count every row as new"


class Imported(NamedTuple):
    """Rows that were taken, rows past retention, and rows that the store already had."""

    taken: int
    expired: int
    repeated: int


def import_outcomes(selector: Selector, outcomes: object, *, again: bool = False) -> Imported:
    """Ingest a table of outcomes, less the rows that the store has imported before, and return the counts.

    `outcomes` is a table as `read_outcomes` gives. A bad row is an InvalidValue, and so is one that may or
    may not be an earlier one; nothing is then taken. With `again`, every row is new.
    """
    table = checked_outcomes(outcomes)
    while (imported := _try_import(selector, table, again=again)) is None:
        continue
    if imported.expired:
        warn_of_expired(imported.expired, selector.config.retention_days, stacklevel=3)
    return imported


def _try_import(selector: Selector, table: pa.Table, *, again: bool) -> Imported | None:
    """None if another import came first."""
    now = int(selector.view.now() * 1e6)
    prints = fingerprints(table, now)
    selector.sync()
    # Before the receipts, which may be newer.
    turn = max(map(int, selector.view.notes(IMPORT_TURNS)), default=0) + 1
    horizon = _horizon(now, selector.config.retention_days)
    others = receipts.decode(
        selector.view.note(*IMPORT_RECEIPTS), _horizon(now, selector.stored_retention_days())
    )

    fresh = current = receipts.is_within(prints, horizon)
    contained: list[Receipt] = []
    if not again:
        known, contained, others = receipts.whole_imports(prints, others)
        fresh = current & ~known
        if table.schema.metadata == FROM_STATISTICS and fresh.any():
            if _has_the_counts(selector, table):
                return Imported(0, 0, table.num_rows)
            _check_pairs_are_new(selector, table.filter(fresh))
        fresh[fresh] = _new_rows(table.filter(fresh), prints[fresh], others)
        _refuse_any(table.filter(fresh), copies(prints[fresh], prints[current & ~fresh]))
        if table.schema.metadata == FROM_HISTORY and fresh.any():
            fresh[fresh] = _rows_not_in_history(selector, table.filter(fresh), prints[fresh], now)

    taken = int(fresh.sum())
    if taken:
        receipt = reduce(Receipt.absorbing, contained, Receipt.of(prints, prints[fresh], horizon))
        events = Events()
        events.once(IMPORT_TURNS, str(turn))
        events.note(IMPORT_TURNS, str(turn - _TURNS_KEPT), None)
        events.note(*IMPORT_RECEIPTS, receipts.encode([*others, receipt]))
        table = table.filter(fresh)
        warn_of_lookalikes(table, selector.agents, selector.config, stacklevel=3)
        if ingest(selector.port, table, events, selector.history_limit()).repeated:
            return None
    return Imported(taken, int((~current).sum()), int(current.sum()) - taken)


def _horizon(now: int, retention_days: int) -> int:
    return (now // MICROSECONDS_A_DAY - retention_days) * MICROSECONDS_A_DAY


def _new_rows(table: pa.Table, prints: Prints, earlier: list[Receipt]) -> Mask:
    """Those that none of these imports took, or an error if that can't be told."""
    listed = receipts.listed_rows(earlier)
    known, accounted_for = same_rows(prints, listed)
    _refuse_any(table, ~known & suspects(prints, listed[~accounted_for]))
    starts, ends = time_span(prints[~known])
    for receipt in earlier:
        if receipt.listed is None and ((starts < receipt.end) & (ends > receipt.start)).any():
            raise InvalidValue(_doubt_of_unlisted(receipt, prints))
    return ~known


def _rows_not_in_history(selector: Selector, table: pa.Table, prints: Prints, now: int) -> Mask:
    """Those of an exported history that this store lacks, since the export may be its own."""
    history = fingerprints(selector.history(), now)
    known, accounted_for = same_rows(prints, history)
    doubtful = suspects(prints, history[~accounted_for])
    if 0 < selector.history_limit() <= len(history):  # Older rows may have left it, and still count.
        doubtful |= prints["time"] <= history["time"][0]
    _refuse_any(table, ~known & doubtful, "recorded here")
    return ~known


def _refuse_any(table: pa.Table, doubtful: Mask, how: str = "imported") -> None:
    if doubtful.any():
        raise InvalidValue(_doubt(table.slice(doubtful.argmax(), 1).to_pylist()[0], how))


def _doubt(row: dict[str, Any], how: str) -> str:
    outcome = f"an outcome of {row['agent']!r} on {row['task_type']!r}"
    for name in ("task_id", "timestamp"):
        if row.get(name) is not None:
            return (
                f"{outcome} with the {name} {str(row[name])!r} may have been {how} before: nothing tells "
                f"it for sure from an earlier row; remove the old rows, or {_REMEDY}"
            )
    return (
        f"{outcome} was {how} before, and with no timestamp or task_id these rows can't be told from "
        f"it; if they are all new, {_REMEDY}"
    )


def _doubt_of_unlisted(receipt: Receipt, prints: Prints) -> str:
    cause = "the store has no room to remember each row of an earlier import"
    if not receipt.start or (prints["grain"] == NO_TIME).any():
        return f"{cause}, and with no timestamp these can't be told from them; if they are all new, {_REMEDY}"
    start, last = (datetime.fromtimestamp(time / 1e6, UTC) for time in (receipt.start, receipt.newest))
    return f"{cause}, from {start} to {last}; remove the rows of that time, or {_REMEDY}"


def _has_the_counts(selector: Selector, outcomes: pa.Table) -> bool:
    theirs = outcomes.group_by(["agent", "task_type"]).aggregate([("success", "count"), ("success", "sum")])
    ours = _rows(selector.stats(), "agent_name", "task_type", "attempts", "successes")
    return _rows(theirs, "agent", "task_type", "success_count", "success_sum") <= ours


def _check_pairs_are_new(selector: Selector, outcomes: pa.Table) -> None:
    """Counts don't say which outcomes they are of, so any pair with a history may have them already."""
    theirs = _rows(outcomes.group_by(["agent", "task_type"]).aggregate([]), "agent", "task_type")
    ours = _rows(selector.stats().filter(pc.field("attempts") > 0), "agent_name", "task_type")
    if shared := theirs & ours:
        agent, task_type = min(shared)
        raise InvalidValue(
            f"the store already has outcomes of {agent!r} on {task_type!r}, which these statistics may "
            f"include; import them into a new store, or {_REMEDY}"
        )


def _rows(table: pa.Table, *names: str) -> set[tuple[Any, ...]]:
    return set(zip(*(table[name].to_pylist() for name in names), strict=True))
