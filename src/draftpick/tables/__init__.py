"""Functions over tables, which need no selector.

The other modules of this package import NumPy and PyArrow, so they are loaded only when a table is made.
"""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from draftpick._base import checks
from draftpick.config import Config, config_or_default
from draftpick.tables.inputs import TableLike as TableLike

if TYPE_CHECKING:
    import pyarrow as pa


def aggregate(
    outcomes: TableLike,
    *,
    config: Config | None = None,
    now: float | datetime | None = None,
    threads: int | None = None,
) -> pa.Table:
    """Sum outcomes into the statistics table: a row for each agent and task type.

    Args:
        outcomes: An Arrow-compatible table, a dict of columns or a list of dicts, with `agent`, `task_type`,
            `success`, and any of `duration` (seconds), `quality` (0 to 1), `cost`, `timestamp` and `error`.
        config: Gives `decay_factor` and `retention_days`.
        now: The time to decay to, as epoch seconds or a datetime. The default is the clock's.
        threads: The most to use. The default is `pyarrow.cpu_count()`.

    Returns:
        The columns of `Selector.stats()`, sorted by task type and agent.

    Raises:
        InvalidValue: An argument is wrong. For a bad cell, the message names its column and row.

    Example:
        >>> aggregate([{"agent": "coder", "task_type": "docs", "success": True}])["attempts"].to_pylist()
        [1]
    """
    from draftpick.tables import grouping

    config = config_or_default(config)
    grouper = grouping.group(outcomes, checks.now(now), config.retention_days, config.decay_factor, threads)
    return statistics_table(*grouping.names(grouper), grouper.summaries())


def score(stats: TableLike, *, config: Config | None = None, threads: int | None = None) -> pa.DoubleArray:
    """Return the UCT score of each row, in row order: infinity for one under `minimum_attempts`.

    Args:
        stats: A table with `attempts` and `successes`. The other columns of `aggregate` count if present.
        config: Gives the exploration constant and the weights.
        threads: The most to use. The default is `pyarrow.cpu_count()`.

    Raises:
        InvalidValue: An argument is wrong. For a bad cell, the message names its column and row.
    """
    from draftpick.tables import scoring

    return scoring.score(stats, config_or_default(config), threads)


def top_k(stats: TableLike, k: int, *, config: Config | None = None, threads: int | None = None) -> pa.Table:
    """Return the best rows of each task type, with a `score` column, by task type and then best first.

    Args:
        stats, config, threads: As for `score`.
        k: The most rows of each type. Ties go to fewer tries, a preferred agent, then the earlier row.

    Raises:
        InvalidValue: As for `score`, or `k` is negative.
    """
    from draftpick.tables import scoring

    return scoring.top_k(stats, checks.count(k, "k", 0), config_or_default(config), threads)


def statistics_table(
    agents: list[str], task_types: list[str], summaries: bytes | bytearray | memoryview
) -> pa.Table:
    """Make the statistics table from packed Summary structs, which refer to the names by index."""
    from draftpick.tables import statistics

    return statistics.from_summaries(agents, task_types, summaries)
