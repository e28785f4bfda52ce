"""A past pick, pieced together from its id, the local logs and the store."""

from typing import Any

import pyarrow.compute as pc

from draftpick._core.engine import iso_time, pick_of_id
from draftpick.limits import SETTLE_DAYS
from draftpick.selector import Selector
from draftpick.store.local.decision_log import find_pick
from draftpick.store.locations import DEFAULT_LOCATION, Location
from draftpick.strategies.split import read_label, splits_of


def explain(selector: Selector, pick_id: str, location: Location = DEFAULT_LOCATION) -> dict[str, Any]:
    """Return a dict of what is known of a pick: its agent, task type, time, experiment and `status`.

    `selector` must be open on `location`. The dict's `selection` and `outcome` are the local logs' lines,
    or None. Where the history has the outcome, that wins, since it may have been amended. An id that is
    malformed, or is from another store, is an InvalidPick.
    """
    pick = pick_of_id(pick_id)
    selection, outcome = find_pick(location, pick.id)
    outcome = _in_history(selector, pick.id) or outcome
    age, label = selector.view.now() - pick.timestamp, read_label(pick.label or "")
    if outcome is not None:
        status = "cancelled" if outcome["cancelled"] else "succeeded" if outcome["success"] else "failed"
    elif age > SETTLE_DAYS * 86_400:
        status = "unknown"
    elif not selector.view.is_open(pick):
        status = "settled"
    else:
        status = "unanswered" if age > selector.config.pick_timeout else "in flight"
    known = splits_of(selector.view).get(label[1]) if label else None
    return {
        "id": pick.id,
        "agent": pick.agent,
        "task_type": pick.task_type,
        "timestamp": iso_time(pick.timestamp),
        "experiment": known[1].name if known else None,
        "variant": pick.variant,
        "status": status,
        "selection": selection,
        "outcome": outcome,
    }


def _in_history(selector: Selector, pick_id: str) -> dict[str, Any] | None:
    """Return a pick's row in the shape of the outcome log's line, or None."""
    rows = selector.history().filter(pc.field("pick_id") == pick_id).to_pylist()
    if not rows:
        return None
    same = {name: rows[0][name] for name in ("agent", "task_type", "success", "duration", "quality", "cost")}
    return {"id": pick_id, **same, "cancelled": False, "timestamp": rows[0]["timestamp"].isoformat()}
