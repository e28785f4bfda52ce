"""The native functions and the reference agree, on values and on errors, whatever the table's layout."""

import math

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from draftpick import Config
from draftpick._core.tables import BLOCK
from tests.tables.twins import (
    DAY,
    NOW,
    OnlyTheProtocol,
    agree,
    random_outcomes,
    random_statistics,
    replaced,
)

quick = settings(max_examples=120, deadline=None, derandomize=True)

# Lengths on each side of what a view and a hash slot hold, and names that differ only past that.
NAMES = [
    "a",
    "a\0",
    "é",
    "architect",
    "test-engineer",
    "x" * 12,
    "x" * 16,
    "x" * 17,
    "x" * 16 + "y",
    "é" * 512,
]
TASK_TYPES = ["testing", "security", "a task type with a long name"]
BAD_NAMES = [None, "", "x" * 513]
BAD_NUMBERS = [None, math.nan, math.inf, -math.inf, -1.0, -5e-324, 1.5, 1.1e15]
TEXT_TYPES = [
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.dictionary(pa.int8(), pa.string()),
    pa.dictionary(pa.uint64(), pa.large_string()),
]

configs = st.builds(
    Config,
    exploration_constant=st.sampled_from([0.0, 0.1, 1.414]),
    minimum_attempts=st.integers(0, 4),
    neutral_prior=st.sampled_from([0.0, 0.5]),
    decay_factor=st.sampled_from([0.5, 0.95, 1.0]),
    retention_days=st.sampled_from([1, 3, 90]),
    quality_weight=st.sampled_from([0.0, 0.5]),
    time_weight=st.sampled_from([0.0, 0.125]),
    cost_weight=st.sampled_from([0.0, 2.0]),
)


def eighths(most):
    """Their sums are exact, so that two scores which tie in one implementation tie in the other."""
    return st.integers(0, 8 * most).map(lambda count: count / 8)


outcome_rows = st.fixed_dictionaries(
    {
        "agent": st.sampled_from(NAMES),
        "task_type": st.sampled_from(TASK_TYPES),
        "success": st.booleans(),
        "duration": st.none() | st.floats(0, 1e15),
        "quality": st.none() | st.floats(0, 1),
        "cost": st.none() | st.integers(0, 100),
        "timestamp": st.none() | st.floats(NOW - 5 * DAY, NOW + 300) | st.sampled_from([0.0, NOW - DAY / 2]),
    }
)


@st.composite
def statistics_rows(draw):
    attempts = draw(st.integers(0, 6))
    successes = draw(st.integers(0, attempts))
    weight, discount = draw(st.sampled_from([1.0, 0.5])), draw(st.sampled_from([0.0, 0.25, 1.0]))
    optional = {
        "in_flight": st.integers(0, 2),
        "unanswered": st.integers(0, 2),
        "decayed_unanswered": eighths(2),
        "decayed_shortfall": st.just(weight * successes / 4),
        "discounted_attempts": st.just(discount * weight * attempts),
        "discounted_successes": st.just(discount * weight * successes),
        "average_quality_score": eighths(1),
        "average_completion_time": eighths(4),
        "average_cost": eighths(1),
        "duration_count": st.integers(0, attempts),
        "cost_count": st.integers(0, attempts),
    }
    return {
        "agent_name": draw(st.sampled_from(NAMES)),
        "task_type": draw(st.sampled_from(TASK_TYPES)),
        "attempts": attempts,
        "successes": successes,
        "decayed_attempts": weight * attempts,
        "decayed_successes": weight * successes,
    } | {name: draw(st.none() | values) for name, values in optional.items()}


@st.composite
def tables(draw, row_strategy, required):
    """Rows with some columns left out and perhaps a few values spoiled, sliced and chunked at random."""
    rows = draw(st.lists(row_strategy, min_size=1, max_size=12))
    names = [name for name in rows[0] if name in required or draw(st.integers(0, 3))]
    for name in draw(st.just([]) | st.lists(st.sampled_from(names), max_size=2)):
        spoilers = {"success": [None], "timestamp": [*BAD_NUMBERS, NOW + 301]}.get(name, BAD_NUMBERS)
        is_name = name in ("agent", "agent_name", "task_type")
        draw(st.sampled_from(rows))[name] = draw(st.sampled_from(BAD_NAMES if is_name else spoilers))
    columns = {}
    for name in names:
        values = [row[name] for row in rows]
        held = draw(st.sampled_from(TEXT_TYPES)) if str in map(type, values) else pa.array(values).type
        skipped, cut = draw(st.integers(0, 9)), draw(st.integers(0, len(rows)))
        chunks = [pa.array(values[:1] * skipped + values[:cut], held)[skipped:], pa.array(values[cut:], held)]
        columns[name] = pa.chunked_array(chunks)
    return pa.table(columns)


@pytest.mark.slow
@pytest.mark.native
@quick
@given(tables(outcome_rows, {"agent", "task_type", "success"}), configs)
def test_aggregate(table, config):
    agree("aggregate", OnlyTheProtocol(table), config=config, now=NOW)


@pytest.mark.slow
@pytest.mark.native
@quick
@given(tables(statistics_rows(), {"attempts", "successes"}), configs, st.integers(0, 4))
def test_score_and_top_k(table, config, k):
    agree("score", OnlyTheProtocol(table), config=config)
    agree("top_k", OnlyTheProtocol(table), k, config=config)


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("rows", [1, 7, 9, 31, 33, 63, 64, 65, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK + 1])
def test_sizes_around_block_boundaries(rows):
    outcomes = random_outcomes(rows + 3).slice(3)
    stats = random_statistics(rows + 3).slice(3)
    assert isinstance(agree("aggregate", outcomes, now=NOW), pa.Table)
    assert len(agree("score", stats, config=Config(cost_weight=0.5))) == rows
    assert len(agree("score", stats.select(["attempts", "successes"]))) == rows
    assert len(agree("top_k", stats, rows)) == rows

    last_is_bad = [0.0] * (rows - 1) + [-1.0]
    assert f"row {rows - 1}:" in agree("aggregate", replaced(outcomes, cost=last_is_bad), now=NOW)
    assert f"row {rows - 1}:" in agree("score", replaced(stats, in_flight=last_is_bad))


@pytest.mark.parametrize(("agents", "days"), [(2, 1), (1500, 100), (40, 2)])
def test_crowded_and_sparse_days(agents, days):
    assert len(agree("aggregate", random_outcomes(4000, agents=agents, days=days), now=NOW)) >= agents
