"""The statistics table: its schema, and how the native sums become its columns."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from draftpick.tables.records import SUMMARY, columns_of

STATISTICS_SCHEMA = pa.schema(
    {
        "agent_name": pa.string(),
        "task_type": pa.string(),
        "attempts": pa.int64(),
        "successes": pa.int64(),
        "failures": pa.int64(),
        "success_rate": pa.float64(),
        "average_completion_time": pa.float64(),
        "average_quality_score": pa.float64(),
        "last_updated": pa.timestamp("us", "UTC"),
        "average_cost": pa.float64(),
        "decayed_attempts": pa.float64(),
        "decayed_successes": pa.float64(),
        "in_flight": pa.int64(),
        "unanswered": pa.int64(),
        "decayed_unanswered": pa.float64(),
        "decayed_shortfall": pa.float64(),
        "discounted_attempts": pa.float64(),
        "discounted_successes": pa.float64(),
        "duration_count": pa.int64(),
        "quality_count": pa.int64(),
        "cost_count": pa.int64(),
        "errors": pa.int64(),
    }
)


def from_summaries(
    agents: list[str], task_types: list[str], summaries: bytes | bytearray | memoryview
) -> pa.Table:
    rows = np.frombuffer(summaries, SUMMARY)
    agent_names, type_names = pa.array(agents, pa.string()), pa.array(task_types, pa.string())
    places = _ranks(type_names)[rows["task_type"]] << 32 | _ranks(agent_names)[rows["agent"]]
    sums = columns_of(rows, np.argsort(places))
    attempts = sums["attempts"]
    derived = {
        "agent_name": agent_names.take(sums["agent"]),
        "task_type": type_names.take(sums["task_type"]),
        "failures": attempts - sums["successes"],
        "success_rate": _mean(sums["successes"], attempts),
        "average_completion_time": _mean(sums["duration"], sums["duration_count"]),
        "average_quality_score": _mean(sums["quality"], sums["quality_count"]),
        "average_cost": _mean(sums["cost"], sums["cost_count"]),
        "last_updated": pa.array(
            np.rint(np.where(attempts > 0, sums["last_updated"], 0.0) * 1e6).astype(np.int64),
            mask=attempts == 0,
        ),
    }
    arrays = [derived[name] if name in derived else sums[name] for name in STATISTICS_SCHEMA.names]
    return pa.table(arrays, schema=STATISTICS_SCHEMA)


def _ranks(names: pa.Array) -> NDArray[np.uint64]:
    return np.asarray(pc.rank(names, sort_keys="ascending"))


def _mean(totals: NDArray[Any], counts: NDArray[np.int64]) -> pa.Array:
    return pa.array(totals / np.maximum(counts, 1), mask=counts == 0)
