"""Sends a call to the native code, on each instruction set, and to the reference, and compares."""

import os
from unittest import mock

import numpy as np
import pyarrow as pa

import draftpick
from draftpick import InvalidValue
from draftpick._core.tables import instruction_sets
from draftpick.reference import tables as reference

DAY = 86_400
NOW = 20_000 * DAY + 43_200.0

# These come from integer counts, so not even their last bit may differ.
EXACT = {"decayed_attempts", "decayed_successes", "success_rate"}


def agree(function, *arguments, threads=None, **options):
    """The native result, or the message of the error that all of them raised."""
    expected = _result(getattr(reference, function), *arguments, **options)
    results = []
    for name in instruction_sets():
        with mock.patch.dict(os.environ, DRAFTPICK_INSTRUCTION_SET=name):
            results.append(_result(getattr(draftpick, function), *arguments, threads=threads, **options))
    assert len({_bits(result) for result in results}) == 1
    assert_same(results[0], expected)
    return results[0]


def _result(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except InvalidValue as error:
        return str(error)


def _bits(result):
    if isinstance(result, str):
        return result
    return repr(result.to_pydict() if isinstance(result, pa.Table) else result.to_pylist())


def assert_same(actual, expected):
    if isinstance(actual, str) or isinstance(expected, str):
        assert actual == expected, (actual, expected)
    elif isinstance(expected, pa.Table):
        assert actual.schema == expected.schema
        for name in expected.column_names:
            if expected[name].type == pa.float64() and name not in EXACT:
                assert_same(actual[name], expected[name])
            else:
                assert actual[name].to_pylist() == expected[name].to_pylist(), name
    else:
        assert actual.type == expected.type
        assert actual.is_null().to_pylist() == expected.is_null().to_pylist()
        np.testing.assert_allclose(actual.drop_null(), expected.drop_null(), rtol=1e-12, atol=1e-12)


class OnlyTheProtocol:
    def __init__(self, table):
        self._table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self._table.__arrow_c_stream__(requested_schema)


def random_outcomes(rows, *, agents=7, days=100, seed=0):
    rng = np.random.default_rng(seed)
    names = pa.array([f"agent-{'x' * (index % 20)}{index}" for index in range(agents)])
    return pa.table(
        {
            "agent": names.take(rng.integers(agents, size=rows)),
            "task_type": pa.array(["testing", "ops", "implementation"]).take(rng.integers(3, size=rows)),
            "success": rng.random(rows) < 0.7,
            "duration": pa.array(rng.exponential(30, rows), mask=rng.random(rows) < 0.2),
            "quality": pa.array(rng.random(rows), mask=rng.random(rows) < 0.5),
            "cost": rng.random(rows),
            "timestamp": NOW - rng.random(rows) * days * DAY,
        }
    )


def random_statistics(rows, *, seed=0):
    rng = np.random.default_rng(seed)
    attempts = rng.integers(12, size=rows)
    return pa.table(
        {
            "agent_name": pa.array(["architect", "test-engineer", "coder"]).take(rng.integers(3, size=rows)),
            "task_type": pa.array(["testing", "security", "ops"]).take(rng.integers(3, size=rows)),
            "attempts": attempts,
            "successes": rng.binomial(attempts, 0.6),
            "in_flight": rng.integers(2, size=rows),
            "average_cost": pa.array(rng.random(rows), mask=rng.random(rows) < 0.3),
        }
    )


def replaced(table, **columns):
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def outcome(**values):
    return {"agent": "coder", "task_type": "testing", "success": True} | values
