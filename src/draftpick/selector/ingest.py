"""Takes a table of outcomes into a selector."""

from draftpick import pool
from draftpick._base.records import Ingested, IngestedBefore
from draftpick._core.engine import Events, WritePort
from draftpick.tables import TableLike, group_by_day


def ingest(port: WritePort, outcomes: TableLike, events: Events) -> Ingested:
    """Take the outcomes in one batch with these events, unless a `once` among them stops it."""
    daily = group_by_day(outcomes, now=port.view.now(), retention_days=port.view.config.retention_days)
    port.check_task_types(daily.task_types)
    if daily.agents:
        # An agent that was removed stays out: its history is no reason to pick it again.
        pool.join(port.view, events, daily.agents, may_return=False)
        events.sums(daily.agents, daily.task_types, bytes(daily.rows))
    if events and not all(port.write(events)):
        return IngestedBefore(0, 0)
    return Ingested(daily.taken, daily.expired)
