"""Importing each outcome once: a row is known, or new, or in doubt."""

from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from draftpick._base.note_keys import IMPORT_RECEIPTS, IMPORT_TURNS
from draftpick._base.records import OUTAGES
from draftpick._base.text import counted
from draftpick._core.engine import Events
from draftpick.errors import InvalidValue
from draftpick.files import fingerprints, receipts
from draftpick.files.dates import INSTANT
from draftpick.files.fingerprints import DAY, NO_TIME, PRINT, SECOND, Mask, Prints, is_in, matched
from draftpick.files.lookalikes import warn_of_lookalikes
from draftpick.files.outcomes import FROM_HISTORY, FROM_STATISTICS, Origin, checked_outcomes, origin_of
from draftpick.files.receipts import Receipt
from draftpick.reasons import warn_of_expired
from draftpick.selector import Selector
from draftpick.selector.ingest import ingest
from draftpick.tables.columns import as_text

# Each import claims the next turn in the ledger's notes, so of two that race, one starts again.
_TURNS_KEPT = 1_000
_REREAD = "these rows seem to have been imported before, read another way (`forget` takes outcomes back): "


class Imported(NamedTuple):
    """Rows that were taken, rows past retention, and rows that were skipped as repeats."""

    taken: int
    expired: int
    repeated: int


def import_outcomes(
    selector: Selector,
    outcomes: object,
    *,
    again: bool = False,
    if_unsure: Literal["skip", "count"] | None = None,
) -> Imported:
    """Ingest a table of outcomes, less the rows that the store already has, and return the counts.

    Args:
        selector: It takes all of the new rows, or none.
        outcomes: A table as `read_outcomes` gives.
        again: Count every row as new.
        if_unsure: What to do with rows that may or may not repeat earlier outcomes.

    Raises:
        InvalidValue: A row is bad, or is in doubt and `if_unsure` was not given.
    """
    if if_unsure not in (None, "skip", "count"):
        raise InvalidValue(f"if_unsure must be 'skip' or 'count', not {if_unsure!r}")
    table = checked_outcomes(outcomes, classify=selector.classify)
    while (imported := _try_import(selector, table, origin_of(outcomes), again, if_unsure)) is None:
        continue
    if imported.expired:
        warn_of_expired(imported.expired, selector.config.retention_days, stacklevel=3)
    return imported


def _try_import(
    selector: Selector, table: pa.Table, origin: Origin | None, again: bool, if_unsure: str | None
) -> Imported | None:
    """None if another import came first."""
    now = int(selector.view.now() * 1e6)
    prints = fingerprints.of(table, now)
    selector.sync()
    turn = max(map(int, selector.view.notes(IMPORT_TURNS)), default=0) + 1  # before what may be newer
    horizon = (now // DAY - selector.config.retention_days) * DAY
    others = receipts.decode(
        selector.view.note(*IMPORT_RECEIPTS), (now // DAY - selector.stored_retention_days()) * DAY
    )
    fresh = current = prints["time"] >= horizon
    digests, sequence, begun = np.cumsum(prints["row"]), fingerprints.sequence(table, prints), []
    outline = fingerprints.Outline(table, prints) if origin else None
    if len(table) and not again:
        # The files that this one begins with, as a log does once it has grown.
        begun = [
            each for each in others if each.count <= len(table) and digests[each.count - 1] == each.digest
        ]
        others = [each for each in others if each not in begun]
        is_same = any(each.count == len(table) and each.sequence in (0, sequence) for each in begun)
        known, doubtful = _compare(selector, table, prints, begun, others, is_same)
        reread = np.full(len(table), origin is not None and origin.file in {each.origin for each in others})
        for each in others:
            if origin and outline and each.reading != origin.reading:
                reread |= outline.shared_with(each.count, each.landmarks)
        doubtful = (doubtful | reread) & current & ~known
        if doubtful.any() and not if_unsure:
            raise InvalidValue(_REREAD * bool((reread & doubtful).any()) + _doubt(table.filter(doubtful)))
        fresh = current & ~known & ~(doubtful & (if_unsure == "skip"))

    if taken := int(fresh.sum()):
        if taken < len(table):
            table, prints = table.filter(fresh), prints[fresh]
        starts, ends = fingerprints.time_span(prints)
        start, end, newest = int(starts.min()), int(ends.max()), int(prints["time"].max())
        # The history knows a row by its exact time, and has no task_id.
        listed = prints.tobytes() if prints["grain"].max() > SECOND or prints["task"].any() else None
        receipt = Receipt(len(digests), int(digests[-1]), horizon, start, end, newest, listed, sequence)
        if origin and outline:
            receipt.origin, receipt.reading, receipt.landmarks = *origin, outline.landmarks
        events = Events()
        events.once(IMPORT_TURNS, str(turn))
        events.note(IMPORT_TURNS, str(turn - _TURNS_KEPT), None)
        events.note(*IMPORT_RECEIPTS, receipts.encode([*others, reduce(receipts.merged, [*begun, receipt])]))
        warn_of_lookalikes(table, selector.agents, selector.config, stacklevel=3)
        dated = _without(table, "timestamp").append_column("timestamp", pa.array(prints["time"], INSTANT))
        if ingest(selector.port, dated, events, selector.history_limit()).repeated:
            return None
    return Imported(taken, int((~current).sum()), int(current.sum()) - taken)


def _compare(
    selector: Selector,
    table: pa.Table,
    prints: Prints,
    begun: list[Receipt],
    others: list[Receipt],
    is_same: bool,
) -> tuple[Mask, Mask]:
    """Return masks of the rows that the store has for sure, and of those that it may have."""
    is_exact, is_untimed = prints["grain"] <= SECOND, prints["grain"] == NO_TIME
    is_telling, doubtful = is_exact | (prints["task"] != 0), np.zeros(len(prints), np.bool_)
    for each in begun:
        doubtful[: each.count] |= (is_untimed | (prints["time"] >= each.horizon))[: each.count]
    known = doubtful & (is_telling | is_same)
    if known.all():
        return known, doubtful

    stats = selector.stats().rename_columns({"agent_name": "agent"})
    stats = stats.filter(pc.greater(pc.add(stats["attempts"], stats["errors"]), 0))
    is_stored = is_in(prints["pair"], fingerprints.of(stats, 0)["pair"])
    if table.schema.metadata == FROM_STATISTICS:  # Counts don't say which outcomes they are of.
        sums = table.group_by(["agent", "task_type"], use_threads=False).aggregate(
            [("success", "count"), ("success", "sum")]
        )
        has_them = _counts(sums, "success_count", "success_sum") <= _counts(stats, "attempts", "successes")
        return known | has_them, is_stored

    listed = _listed(others)
    in_list = matched(prints["row"], listed["row"]) & is_telling
    doubtful |= fingerprints.possible_duplicates(
        prints, listed, ~matched(listed["row"], prints["row"][in_list])
    )

    history, is_export = selector.history(), table.schema.metadata == FROM_HISTORY
    recorded = fingerprints.of(history, 0)[::-1]
    if not is_export:  # The lists know best of their own rows, which are the latest.
        recorded = recorded[~matched(_moments(recorded), _moments(_listed([*begun, *others])))]
    values = (fingerprints.of(_without(table, "task_id"), 0) if prints["task"].any() else prints)["row"]
    in_history = is_exact & ~in_list
    in_history[in_history] = matched(values[in_history], recorded["row"])
    unmatched = ~matched(recorded["row"], values[in_history])
    doubtful |= fingerprints.possible_duplicates(prints, recorded, unmatched) & ~is_untimed
    known |= in_list | in_history

    # More copies of a row than were imported, as when files that overlap are joined. A log that is still
    # being written may well repeat a row within its last second.
    is_closed = (prints["task"] != 0) | (prints["time"] < prints["time"][known].max(initial=0))
    doubtful[~known] |= is_in(prints["row"][~known], prints["row"][known & is_telling]) & is_closed[~known]

    # Rows from the time of outcomes that neither a list nor the history can show.
    attempts = pc.is_in(history["error"], pa.array([None, *OUTAGES])).to_numpy().sum()
    has_gaps = attempts < pc.sum(stats["attempts"], min_count=0).as_py()
    starts, ends = fingerprints.time_span(prints)
    for each in others:
        if each.listed is None:
            overlaps = (starts < each.end) & (ends > each.start)
            doubtful |= is_stored & overlaps & (has_gaps or each.start == 0 or is_untimed)
    if has_gaps and is_export:
        doubtful |= is_stored & (starts <= (history["timestamp"][0].value if len(history) else starts))
    return known, doubtful


def _listed(some: list[Receipt]) -> Prints:
    return np.frombuffer(b"".join(each.listed or b"" for each in some), PRINT)


def _moments(prints: Prints) -> fingerprints.Hashes:
    moments: fingerprints.Hashes = prints["pair"] + prints["time"].view(np.uint64)
    return moments


def _without(table: pa.Table, name: str) -> pa.Table:
    return table.select([each for each in table.column_names if each != name])


def _counts(table: pa.Table, *names: str) -> set[tuple[object, ...]]:
    return set(zip(*(table[name].to_pylist() for name in ("agent", "task_type", *names)), strict=True))


def _doubt(rows: pa.Table) -> str:
    names = ("agent", "task_type", "timestamp", "task_id")
    first = {name: as_text(rows[name][:1])[0].as_py() for name in names if name in rows.column_names}
    marks = " and ".join(f"the {name} {first[name]!r}" for name in names[2:] if first.get(name))
    return (
        f"{counted(len(rows), 'row')} may repeat what the store already has, such as an outcome of "
        f"{first['agent']!r} on {first['task_type']!r} with {marks or 'no timestamp or task_id'}; give "
        "--if-unsure skip or --if-unsure count (if_unsure=), or --again if the whole file is new"
    )
