"""`aggregate`, `score` and `top_k` in plain Python.

Turning a table into rows, and the wording of errors, are shared with the native functions. The arithmetic
is that of `history` and `uct`.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import pyarrow as pa

from draftpick._base import checks
from draftpick._base.records import ERRORS, Outcome
from draftpick.config import Config, config_or_default
from draftpick.reference import uct
from draftpick.reference.history import History, Observation, day_of
from draftpick.tables import TableLike, columns, rules
from draftpick.tables.rules import Row
from draftpick.tables.statistics import STATISTICS_SCHEMA


def read_outcomes(outcomes: TableLike, now: float) -> list[Observation]:
    """Check and return every row, whatever its age. A row without a timestamp happened `now`."""
    rows = _rows(columns.read_whole(outcomes, rules.OUTCOME_COLUMNS), rules.OUTCOME_COLUMNS)
    found = []
    for number, row in enumerate(rows):
        rules.check_outcome(row, number, now)
        error = ERRORS[int(row["error"]) - 1] if row.get("error") else None
        outcome = Outcome(
            bool(row["success"]), row.get("duration"), row.get("quality"), row.get("cost"), error
        )
        found.append(Observation(row["agent"], row["task_type"], outcome, _value(row, "timestamp", now)))
    rules.check_name_counts(len({row["agent"] for row in rows}), len({row["task_type"] for row in rows}))
    return found


def aggregate(
    outcomes: TableLike, *, config: Config | None = None, now: float | datetime | None = None
) -> pa.Table:
    """Return the statistics of each agent and task type, as `draftpick.aggregate` does."""
    config, now = config_or_default(config), checks.now(now)
    by_pair: dict[tuple[str, str], History] = defaultdict(lambda: History(config))
    for seen in read_outcomes(outcomes, now):
        if day_of(now) - day_of(seen.timestamp) <= config.retention_days:
            by_pair[seen.agent, seen.task_type].add(seen)
    return statistics_table(history.statistics(*pair, now) for pair, history in by_pair.items())


def statistics_table(rows: Iterable[Row]) -> pa.Table:
    """Make a table of rows from `History.statistics`, sorted by task type and agent."""
    ordered = sorted(rows, key=lambda row: (row["task_type"], row["agent_name"]))
    return pa.Table.from_pylist(ordered, schema=STATISTICS_SCHEMA)


def score(stats: TableLike, *, config: Config | None = None) -> pa.DoubleArray:
    """Return the UCT score of each row, as `draftpick.score` does."""
    config = config_or_default(config)
    rows = _read_statistics(columns.read_whole(stats, rules.scored_columns(config)), config)
    scores, _ = _scores(rows, config)
    return pa.array(scores, pa.float64())


def top_k(stats: TableLike, k: int, *, config: Config | None = None) -> pa.Table:
    """Return the best `k` rows of each task type, as `draftpick.top_k` does."""
    k, config = checks.count(k, "k", 0), config_or_default(config)
    table = columns.read_whole(stats)
    rows = _read_statistics(table, config)
    scores, tries = _scores(rows, config)
    agents = [row["agent_name"] for row in _rows(table, rules.AGENT_COLUMN)] or [None] * len(rows)
    preferred = {(kind.type, agent) for kind in config.task_types for agent in kind.preferred_agents}

    def place(index: int) -> tuple[float, float, bool, int]:
        is_preferred = (rows[index].get("task_type"), agents[index]) in preferred
        return -scores[index], tries[index], not is_preferred, index

    best = [
        index for _, peers in sorted(_by_task_type(rows).items()) for index in sorted(peers, key=place)[:k]
    ]
    return columns.with_scores(table, best, [scores[index] for index in best])


def _scores(rows: Sequence[Row], config: Config) -> tuple[list[float], list[int]]:
    """Return the score and the tries of each row."""
    scores, tries = [0.0] * len(rows), [0] * len(rows)
    for indices in _by_task_type(rows).values():
        peers = [rows[index] for index in indices]
        evidence = [_evidence(row) for row in peers]
        scale = uct.exploration_scale(evidence, config)
        durations = _means(peers, "average_completion_time", "duration_count")
        costs = _means(peers, "average_cost", "cost_count")
        for index, own, duration, cost in zip(indices, evidence, durations, costs, strict=True):
            parts = uct.score(own, duration, cost, scale, config, uct.Terms.of(config))
            scores[index], tries[index] = sum(parts), own.tries
    return scores, tries


def _evidence(row: Row) -> uct.Evidence:
    """Read a row's counts, with the stand-ins that docs/tables.md gives for those that it lacks."""
    own = uct.Evidence(row["attempts"], row.get("unanswered") or 0, row.get("in_flight") or 0)
    own.decayed_attempts = _value(row, "decayed_attempts", own.attempts)
    own.decayed_successes = _value(row, "decayed_successes", row["successes"])
    own.decayed_unanswered = _value(row, "decayed_unanswered", own.unanswered)
    shortfall = own.decayed_successes * (1 - _value(row, "average_quality_score", 1))
    own.decayed_shortfall = _value(row, "decayed_shortfall", shortfall)
    own.discounted_attempts = row.get("discounted_attempts") or 0
    own.discounted_successes = row.get("discounted_successes") or 0
    return own


def _means(peers: Sequence[Row], mean: str, count: str) -> list[float]:
    """Return each row's mean. One that has none gets the mean over all of the task type's outcomes, or 0."""
    known = [(row[mean], _value(row, count, row["attempts"])) for row in peers if row.get(mean) is not None]
    usual = uct.mean(math.fsum(value * n for value, n in known), math.fsum(n for _, n in known))
    return [_value(row, mean, usual) for row in peers]


def _by_task_type(rows: Sequence[Row]) -> dict[str, list[int]]:
    indices = defaultdict(list)
    for index, row in enumerate(rows):
        indices[row.get("task_type", "")].append(index)
    return indices


def _read_statistics(table: pa.Table, config: Config) -> list[Row]:
    rows = _rows(table, rules.scored_columns(config))
    for number, row in enumerate(rows):
        rules.check_statistics(row, number)
    rules.check_name_counts(0, len(_by_task_type(rows)))
    return rows


def _rows(table: pa.Table, wanted: Mapping[str, rules.Column]) -> list[Row]:
    return columns.python_rows(columns.conform(table, wanted)) if len(table) else []


def _value(row: Row, column: str, otherwise: float) -> float:
    value: float | None = row.get(column)
    return otherwise if value is None else value
