"""What the table functions accept, and the words for what they refuse. The reference shares these."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from draftpick import limits
from draftpick._base import checks
from draftpick._core.tables import ROUNDING_SLACK
from draftpick.config import Config
from draftpick.errors import InvalidValue

Row = dict[str, Any]


class Kind(Enum):
    """What a column holds."""

    NAME = "strings"
    FLAG = "booleans, or the integers 0 and 1"
    NUMBER = "numbers"
    SECONDS = "seconds or durations"
    TIME = "timestamps, dates or epoch seconds"
    ERROR = "anything"  # Other tools' tables have messages there, which are passed over.


class Column(NamedTuple):
    kind: Kind
    required: bool = False
    most: float = limits.MAX_MEASURE


OUTCOME_COLUMNS = {
    "agent": Column(Kind.NAME, required=True),
    "task_type": Column(Kind.NAME, required=True),
    "success": Column(Kind.FLAG, required=True, most=1),
    "duration": Column(Kind.SECONDS),
    "quality": Column(Kind.NUMBER, most=1),
    "cost": Column(Kind.NUMBER),
    "timestamp": Column(Kind.TIME, most=math.inf),
    "error": Column(Kind.ERROR),
}

SCORED_COLUMNS = {
    "task_type": Column(Kind.NAME),
    "attempts": Column(Kind.NUMBER, required=True),
    "successes": Column(Kind.NUMBER, required=True),
    "average_completion_time": Column(Kind.SECONDS),
    "average_quality_score": Column(Kind.NUMBER, most=1),
    "average_cost": Column(Kind.NUMBER),
    "decayed_attempts": Column(Kind.NUMBER),
    "decayed_successes": Column(Kind.NUMBER),
    "in_flight": Column(Kind.NUMBER),
    "unanswered": Column(Kind.NUMBER),
    "decayed_unanswered": Column(Kind.NUMBER),
    "decayed_shortfall": Column(Kind.NUMBER),
    "discounted_attempts": Column(Kind.NUMBER),
    "discounted_successes": Column(Kind.NUMBER),
    "duration_count": Column(Kind.NUMBER),
    "cost_count": Column(Kind.NUMBER),
}

# Read only to break ties.
AGENT_COLUMN = {"agent_name": Column(Kind.NAME)}


def scored_columns(config: Config) -> dict[str, Column]:
    """Return the columns that a score depends on, which leaves out the measures that have no weight."""
    weights = {
        ("average_completion_time", "duration_count"): config.time_weight,
        ("average_quality_score", "decayed_shortfall"): config.quality_weight,
        ("average_cost", "cost_count"): config.cost_weight,
    }
    unused = {name for names, weight in weights.items() if not weight for name in names}
    return {name: column for name, column in SCORED_COLUMNS.items() if name not in unused}


def check_outcome(row: Row, number: int, now: float) -> None:
    _check_values(row, number, OUTCOME_COLUMNS)
    timestamp = row.get("timestamp")
    if timestamp is not None and timestamp > now + limits.MAX_CLOCK_SKEW:
        hint = "; numbers are read as epoch seconds" if timestamp > 100 * now else ""
        cause = f"{timestamp!r} is {timestamp - now:.6g} seconds in the future{hint}"
        raise _refusal("timestamp", number, cause)


def check_statistics(row: Row, number: int) -> None:
    _check_values(row, number, SCORED_COLUMNS)
    attempts = "attempts" if row.get("decayed_attempts") is None else "decayed_attempts"
    successes = "successes" if row.get("decayed_successes") is None else "decayed_successes"
    # A change sets aside unanswered picks too.
    unanswered = row.get("unanswered") if row.get("decayed_unanswered") is None else row["decayed_unanswered"]
    judged = f"{attempts} and unanswered picks" if unanswered else attempts
    row = {**row, judged: row[attempts] + (unanswered or 0)}
    for part, whole in (
        ("successes", "attempts"),
        (successes, attempts),
        ("decayed_shortfall", successes),
        ("discounted_attempts", judged),
        ("discounted_successes", successes),
    ):
        if (row.get(part) or 0.0) > row[whole] * ROUNDING_SLACK:
            raise _refusal(part, number, f"more {part} ({row[part]:.15g}) than {whole} ({row[whole]:.15g})")


def _check_values(row: Row, number: int, columns: Mapping[str, Column]) -> None:
    for name, value in row.items():
        if cause := _fault(value, columns[name]):
            raise _refusal(name, number, cause)


def _fault(value: Any, column: Column) -> str | None:
    if value is None:
        return "a value is required, but it is null" if column.required or column.kind is Kind.NAME else None
    if column.kind is Kind.NAME:
        fault = checks.fault_in_name(value)
        return fault and f"the name {fault}"
    if column.kind is Kind.FLAG:
        return None if value in (0, 1) else f"{value:g} is neither 0 nor 1"
    if not math.isfinite(value):
        return f"{value} is not a finite number"
    if value < 0:
        return f"{value!r} is before 1970" if column.kind is Kind.TIME else f"{value!r} is negative"
    return f"{value!r} is over {column.most:g}" if value > column.most else None


def _refusal(column: str, row: int, cause: str) -> InvalidValue:
    return InvalidValue(f"column {column!r}, row {row}: {cause}")


def check_name_counts(agents: int, task_types: int) -> None:
    if agents > limits.MAX_AGENTS:
        raise InvalidValue(f"the table names more than {limits.MAX_AGENTS:,} agents")
    if task_types > limits.MAX_TASK_TYPES:
        raise InvalidValue(f"the table names more than {limits.MAX_TASK_TYPES:,} task types")
