"""`aggregate`, `score` and `top_k` in plain Python.

Turning a table into rows, and the wording of errors, are shared with the native functions. All the
arithmetic is here.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from draftpick import checks
from draftpick.config import Config
from draftpick.tables import TableLike, columns, rules
from draftpick.tables.rules import Row
from draftpick.tables.statistics import STATISTICS_SCHEMA

SECONDS_PER_DAY = 86_400


class Outcome(NamedTuple):
    """A measure is None when it is unknown."""

    agent: str
    task_type: str
    success: bool
    duration: float | None
    quality: float | None
    cost: float | None
    timestamp: float


def read_outcomes(outcomes: TableLike, now: float) -> list[Outcome]:
    """Every row, checked, whatever its age. A row without a timestamp happened `now`."""
    rows = _rows(columns.read_whole(outcomes, rules.OUTCOME_COLUMNS), rules.OUTCOME_COLUMNS)
    for number, row in enumerate(rows):
        rules.check_outcome(row, number, now)
    rules.check_name_counts(len({row["agent"] for row in rows}), len({row["task_type"] for row in rows}))
    return [
        Outcome(
            row["agent"],
            row["task_type"],
            bool(row["success"]),
            row.get("duration"),
            row.get("quality"),
            row.get("cost"),
            _value(row, "timestamp", now),
        )
        for row in rows
    ]


def aggregate(
    outcomes: TableLike, *, config: Config | None = None, now: float | datetime | None = None
) -> pa.Table:
    """The statistics of each agent and task type, decayed to `now`."""
    config, now = checks.config(config), checks.now(now)
    by_pair = defaultdict(list)
    for outcome in read_outcomes(outcomes, now):
        if day_of(now) - day_of(outcome.timestamp) <= config.retention_days:
            by_pair[outcome.agent, outcome.task_type].append(outcome)
    return statistics_table(
        summarise(agent, task_type, history, config.decay_factor, now)
        for (agent, task_type), history in by_pair.items()
    )


def day_of(timestamp: float) -> int:
    """UTC days since 1970."""
    return math.floor(timestamp / SECONDS_PER_DAY)


def summarise(agent: str, task_type: str, history: Sequence[Outcome], decay_factor: float, now: float) -> Row:
    """One row of the statistics table, from a pair's outcomes within retention, with no open picks."""
    by_day = defaultdict(list)
    for outcome in history:
        by_day[day_of(outcome.timestamp)].append(outcome)

    # Counting each day first, and adding days oldest first, hides the order of arrival.
    decayed_attempts = decayed_successes = decayed_shortfall = 0.0
    for day, outcomes in sorted(by_day.items()):
        weight = decay_factor ** max(day_of(now) - day, 0)
        wins = [outcome for outcome in outcomes if outcome.success]
        decayed_attempts += weight * len(outcomes)
        decayed_successes += weight * len(wins)
        decayed_shortfall += weight * math.fsum(1 - win.quality for win in wins if win.quality is not None)

    successes = sum(outcome.success for outcome in history)
    durations = [outcome.duration for outcome in history if outcome.duration is not None]
    qualities = [outcome.quality for outcome in history if outcome.quality is not None]
    costs = [outcome.cost for outcome in history if outcome.cost is not None]
    return {
        "agent_name": agent,
        "task_type": task_type,
        "attempts": len(history),
        "successes": successes,
        "failures": len(history) - successes,
        "success_rate": successes / len(history) if history else None,
        "average_completion_time": _mean(durations),
        "average_quality_score": _mean(qualities),
        "last_updated": round(max(outcome.timestamp for outcome in history) * 1e6) if history else None,
        "average_cost": _mean(costs),
        "decayed_attempts": decayed_attempts,
        "decayed_successes": decayed_successes,
        "in_flight": 0,
        "unanswered": 0,
        "decayed_unanswered": 0.0,
        "decayed_shortfall": decayed_shortfall,
        "discounted_attempts": 0.0,
        "discounted_successes": 0.0,
        "duration_count": len(durations),
        "quality_count": len(qualities),
        "cost_count": len(costs),
    }


def statistics_table(rows: Iterable[Row]) -> pa.Table:
    """Rows like those of `summarise`, sorted by task type and agent."""
    ordered = sorted(rows, key=lambda row: (row["task_type"], row["agent_name"]))
    return pa.Table.from_pylist(ordered, schema=STATISTICS_SCHEMA)


def score(stats: TableLike, *, config: Config | None = None) -> pa.DoubleArray:
    """The UCT score of each row of a statistics table, in row order."""
    config = checks.config(config)
    rows = _read_statistics(columns.read_whole(stats, rules.SCORED_COLUMNS))
    return pa.array(_scores(rows, config), pa.float64())


def top_k(stats: TableLike, k: int, *, config: Config | None = None) -> pa.Table:
    """The best `k` rows of each task type, with their scores."""
    k, config = checks.count(k, "k", 0), checks.config(config)
    table = columns.read_whole(stats)
    rows = _read_statistics(table)
    scores = _scores(rows, config)
    agents = [row["agent_name"] for row in _rows(table, rules.AGENT_COLUMN)] or [None] * len(rows)
    preferred = {(kind.type, agent) for kind in config.task_types for agent in kind.preferred_agents}

    def place(index: int) -> tuple[float, float, bool, int]:
        is_preferred = (rows[index].get("task_type"), agents[index]) in preferred
        return -scores[index], _tries(rows[index]), not is_preferred, index

    best = [
        index for _, peers in sorted(_by_task_type(rows).items()) for index in sorted(peers, key=place)[:k]
    ]
    return columns.with_scores(table, best, [scores[index] for index in best])


def _scores(rows: Sequence[Row], config: Config) -> list[float]:
    scores = [math.inf] * len(rows)
    for indices in _by_task_type(rows).values():
        peers = [rows[index] for index in indices]
        total_visits = math.fsum(_attempts(row) + _unanswered(row) + _in_flight(row) for row in peers)
        bonus = config.exploration_constant * math.sqrt(math.log(max(total_visits, 1)))
        usual_duration = _type_mean(peers, "average_completion_time", "duration_count")
        usual_cost = _type_mean(peers, "average_cost", "cost_count")

        for index, row in zip(indices, peers, strict=True):
            if _tries(row) < config.minimum_attempts:
                continue
            settled = max(_attempts(row) + _unanswered(row) - _value(row, "discounted_attempts", 0), 0)
            rate = _worth(row, config.quality_weight) / settled if settled else config.neutral_prior
            penalty = config.time_weight * _value(row, "average_completion_time", usual_duration)
            penalty += config.cost_weight * _value(row, "average_cost", usual_cost)
            width = 1 / math.sqrt(max(settled + _in_flight(row), 1))
            scores[index] = rate - penalty + bonus * width
    return scores


def _attempts(row: Row) -> float:
    return _value(row, "decayed_attempts", row["attempts"])


def _unanswered(row: Row) -> float:
    return _value(row, "decayed_unanswered", _value(row, "unanswered", 0))


def _in_flight(row: Row) -> float:
    return _value(row, "in_flight", 0)


def _tries(row: Row) -> float:
    return _value(row, "attempts", 0) + _value(row, "unanswered", 0) + _in_flight(row)


def _worth(row: Row, quality_weight: float) -> float:
    """What the successes are worth, once poor quality is taken off."""
    successes = _value(row, "decayed_successes", row["successes"])
    shortfall = _value(row, "decayed_shortfall", successes * (1 - _value(row, "average_quality_score", 1)))
    return successes - quality_weight * shortfall - _value(row, "discounted_successes", 0)


def _type_mean(peers: Sequence[Row], mean: str, count: str) -> float:
    """The mean over all of a task type's outcomes, from each agent's mean; 0 if none is known."""
    known = [(row[mean], _value(row, count, row["attempts"])) for row in peers if row.get(mean) is not None]
    total_weight = math.fsum(weight for _, weight in known)
    return math.fsum(value * weight for value, weight in known) / total_weight if total_weight else 0.0


def _by_task_type(rows: Sequence[Row]) -> dict[str, list[int]]:
    indices = defaultdict(list)
    for index, row in enumerate(rows):
        indices[row.get("task_type", "")].append(index)
    return indices


def _read_statistics(table: pa.Table) -> list[Row]:
    rows = _rows(table, rules.SCORED_COLUMNS)
    for number, row in enumerate(rows):
        rules.check_statistics(row, number)
    rules.check_name_counts(0, len(_by_task_type(rows)))
    return rows


def _rows(table: pa.Table, wanted: Mapping[str, rules.Column]) -> list[Row]:
    return columns.python_rows(columns.conform(table, wanted)) if len(table) else []


def _value(row: Row, column: str, otherwise: float) -> float:
    value: float | None = row.get(column)
    return otherwise if value is None else value


def _mean(values: Sequence[float]) -> float | None:
    return math.fsum(values) / len(values) if values else None
