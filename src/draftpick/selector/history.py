"""Lists, amends and forgets outcomes, wherever their history is kept."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Protocol, TypeVar

from draftpick import limits
from draftpick._base import checks
from draftpick._base.records import Outcome
from draftpick._core.engine import Events, Pick, View, WritePort, row_key
from draftpick.errors import InvalidValue

if TYPE_CHECKING:
    import pyarrow as pa

Time = float | datetime | None
Result = TypeVar("Result")


class Archive(Protocol):
    """The place that has a selector's history."""

    def limit(self) -> int:
        """Return the most rows that it keeps."""

    def view(self, key: bytes = b"") -> View:
        """Return a view of the sums and the history as they are now. It may lack rows that have no `key`."""


class InMemory:
    """The history of a selector with no store, which is in its own core."""

    def __init__(self, view: View) -> None:
        self._view = view

    def limit(self) -> int:
        limit = self._view.config.history_limit
        return limits.DEFAULT_HISTORY_ROWS if limit is None else limit

    def view(self, key: bytes = b"") -> View:
        return self._view


def history_of(archive: Archive, since: Time, until: Time) -> "pa.Table":
    from draftpick.tables.history import history_table

    start, end = _interval(since, until)
    return history_table(archive.view(), start, end)


def amend(port: WritePort, archive: Archive, pick_or_id: Pick | str, changes: Outcome) -> Outcome:
    key = row_key(pick_or_id)
    if all(field is None for field in changes):
        raise InvalidValue("give what to amend: success, duration, quality or cost")
    return _revise(port, lambda: archive.view(key).amendment(pick_or_id, *changes[:4]))


def forget(
    port: WritePort, archive: Archive, agent: object, task_type: object, since: Time, until: Time
) -> int:
    if all(argument is None for argument in (agent, task_type, since, until)):
        raise InvalidValue("say what to forget: an agent, a task type, or a time with since or until")
    name = None if agent is None else checks.agent_name(agent)
    kind = None if task_type is None else checks.name(task_type, "task type")
    start, end = _interval(since, until)
    return _revise(port, lambda: archive.view().forgetting(name, kind, start, end))


def _revise(port: WritePort, work_out: Callable[[], tuple[Events, Result]]) -> Result:
    while True:  # Again if another thread or process has revised the same agent's outcomes meanwhile.
        events, result = work_out()
        if not events or all(port.write(events)):
            return result


def _interval(since: Time, until: Time) -> tuple[float, float]:
    start = limits.EARLIEST_TIME if since is None else checks.epoch_seconds(since, "since")
    end = math.inf if until is None else checks.epoch_seconds(until, "until")
    if start > end:
        raise InvalidValue(f"since is {start - end:,.6g} seconds after until")
    return start, end
