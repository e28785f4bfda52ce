"""The routing's own part of the counts. An imported evaluation is evidence, but nothing that was saved."""

import copy
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from draftpick._base.note_keys import IMPORT_RECEIPTS
from draftpick._base.records import OUTAGES
from draftpick.files import receipts
from draftpick.reasons import stage_name
from draftpick.report.comparison import LEAST_OUTCOMES
from draftpick.report.counts import DAY, Counts
from draftpick.selector import Selector

_SUMS = {
    "attempts": ("error", "count", pc.CountOptions("only_null")),  # Comparisons leave errors out already.
    "successes": ("success", "sum"),
    "duration_count": ("duration", "count"),
    "duration": ("duration", "sum"),
    "cost_count": ("cost", "count"),
    "cost": ("cost", "sum"),
}


def routed(
    selector: Selector, history: pa.Table, parts: tuple[Counts, Counts, Counts]
) -> list[Counts] | None:
    """Return what `read_counts` gave, with only picks in the `pairs`. None if those are too few."""
    recorded, _, later = parts
    is_pick, oldest = history["strategy"].is_valid(), recorded.today - selector.config.retention_days
    imports = receipts.decode(selector.view.note(*IMPORT_RECEIPTS), oldest * DAY * 10**6)
    picks = len(history) - history["strategy"].null_count
    if picks == len(history) and not imports:
        return list(parts)
    if picks < LEAST_OUTCOMES:
        return None
    # No expression and no threads: one of Arrow's that is still at work when Python exits aborts it.
    is_attempt = pc.is_in(history["error"], pa.array([None, *OUTAGES]))
    rows = history.drop_columns("pick_id")
    if is_attempt.to_numpy().sum() >= recorded.pairs["attempts"].sum() + later.pairs["attempts"].sum():
        return _plus(parts, rows.filter(pc.and_not(is_attempt, is_pick)), -1)
    # What has left the history can't be told from picks, so only the picks that it still has count.
    rows = rows.filter(pc.and_(is_attempt, is_pick))
    first_day = history["timestamp"].filter(is_pick)[0].value // (DAY * 10**6)
    return _plus([_unanswered(counts, first_day) for counts in parts], rows, 1)


def _unanswered(counts: Counts, first_day: int) -> Counts:
    """Return a copy with only the picks that had no outcome, and so no row, from this day on."""
    kept, lately = copy.copy(counts), counts.days["day"] >= first_day
    kept.pairs = np.zeros_like(counts.pairs)
    for name in ("unanswered", "lost"):
        kept.pairs[name] = np.bincount(counts.pair_of_day, counts.days[name] * lately, len(kept.pairs))
    return kept


def _plus(parts: Sequence[Counts], rows: pa.Table, sign: int) -> list[Counts]:
    """Return copies with these rows of the history added, or taken away."""
    durations = pc.if_else(rows["error"].is_null(), rows["duration"], None)
    rows = rows.drop_columns("duration").append_column("duration", durations)
    keys = ["agent", "task_type", "attempt"]
    groups = rows.group_by(keys, use_threads=False).aggregate(list(_SUMS.values()))
    names = [
        (row["agent"], stage_name(row["task_type"], row["attempt"] - 1))
        for row in groups.select(keys).to_pylist()
    ]
    copies = list(map(copy.copy, parts))
    for counts in copies:
        places = np.array([counts.places.get(each, -1) for each in names], np.int64) + 1
        counts.pairs = pairs = counts.pairs.copy()
        for name, (column, function, *_) in _SUMS.items():
            sums = np.bincount(places, groups[f"{column}_{function}"].fill_null(0), len(pairs) + 1)
            pairs[name] = np.maximum(pairs[name] + sign * sums[1:], 0)
    return copies
