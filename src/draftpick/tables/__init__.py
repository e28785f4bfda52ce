"""Functions over tables, which need no selector.

The other modules of this package import NumPy and PyArrow, so they are loaded only when a table is made.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from draftpick import checks
from draftpick.config import Config

if TYPE_CHECKING:
    import pyarrow as pa


class ArrowStream(Protocol):
    """A table of pyarrow, Polars, DuckDB, pandas or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


TableLike: TypeAlias = ArrowStream | Mapping[str, Any] | Sequence[Mapping[str, Any]]


class DailySums(NamedTuple):
    """Outcomes summed for each agent, task type and day."""

    agents: list[str]  # all that the table names, in expired rows too, in order of first appearance
    task_types: list[str]  # likewise
    rows: bytes  # packed DayRow structs, in order of first appearance
    taken: int
    expired: int


def aggregate(
    outcomes: TableLike,
    *,
    config: Config | None = None,
    now: float | datetime | None = None,
    threads: int | None = None,
) -> pa.Table:
    """The statistics of each agent and task type, decayed to `now`, sorted by task type and agent.

    `outcomes` has the columns `agent`, `task_type` and `success`, and may have `duration`, `quality`,
    `cost` and `timestamp`. `threads` is the most to use; the default is `pyarrow.cpu_count()`.
    """
    from draftpick.tables import grouping

    grouper = grouping.group_by_pair(outcomes, checks.config(config), checks.now(now), threads)
    return statistics_table(*grouping.names(grouper), grouper.summaries())


def score(stats: TableLike, *, config: Config | None = None, threads: int | None = None) -> pa.DoubleArray:
    """The UCT score of each row of a statistics table, in row order.

    Needs `attempts` and `successes`, and uses the other columns of `aggregate` when they are there.
    """
    from draftpick.tables import scoring

    return scoring.score(stats, checks.config(config), threads)


def top_k(stats: TableLike, k: int, *, config: Config | None = None, threads: int | None = None) -> pa.Table:
    """The best `k` rows of each task type, with a `score` column, sorted by task type and then best first.

    Ties go to fewer tries, then to a preferred agent, then to the earlier row.
    """
    from draftpick.tables import scoring

    return scoring.top_k(stats, checks.count(k, "k", 0), checks.config(config), threads)


def group_by_day(outcomes: TableLike, *, now: float, retention_days: int) -> DailySums:
    """Checks a table of outcomes, and sums those within retention in the form that the engine takes."""
    from draftpick.tables import grouping

    grouper = grouping.group_by_day(outcomes, retention_days, checks.now(now))
    return DailySums(*grouping.names(grouper), grouper.day_rows(), grouper.taken, grouper.expired)


def statistics_table(
    agents: list[str], task_types: list[str], summaries: bytes | bytearray | memoryview
) -> pa.Table:
    """The statistics table for packed Summary structs, which refer to the names by index."""
    from draftpick.tables import statistics

    return statistics.from_summaries(agents, task_types, summaries)
