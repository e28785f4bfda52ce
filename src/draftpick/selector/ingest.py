"""Takes a table of outcomes into a selector."""

from collections import deque

import pyarrow as pa

from draftpick import limits, pool
from draftpick._base.records import Ingested, IngestedBefore
from draftpick._core.engine import Events, WritePort
from draftpick.tables import TableLike, grouping
from draftpick.tables.history import row_columns


def ingest(port: WritePort, outcomes: TableLike, events: Events, history_limit: int) -> Ingested:
    """Take the outcomes in one batch with these events, unless a `once` among them stops it."""
    now, days = port.view.now(), port.view.config.retention_days
    room = min(history_limit, limits.MAX_INGESTED_HISTORY)
    latest: deque[pa.Table] = deque()  # pieces that hold the last `room` rows, since a stream is read once

    def keep(piece: pa.Table) -> None:
        latest.append(piece)
        while latest and (surplus := sum(map(len, latest)) - room) > 0:
            if len(first := latest.popleft()) > surplus:
                latest.appendleft(first.slice(surplus))

    # There can be nearly as many days as outcomes, so merging would cost what threads save.
    grouper = grouping.group(outcomes, now, days, decay=None, threads=1, keep=keep)
    agents, task_types = grouping.names(grouper)
    port.check_task_types(task_types)
    if agents:
        # An agent that was removed stays out: its history is no reason to pick it again.
        pool.join(port.view, events, agents, may_return=False)
        events.sums(agents, task_types, bytes(grouper.day_rows()))
        for piece in latest:
            events.rows(*row_columns(piece, now, oldest=(now // 86400 - days) * 86400), now)
    if events and not all(port.write(events)):
        return IngestedBefore(0, 0)
    return Ingested(grouper.taken, grouper.expired)
