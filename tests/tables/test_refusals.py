"""Bad input gets an error that names the cause, from the native code and the reference alike."""

import math
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import draftpick
from draftpick import InvalidValue, limits
from tests.tables.twins import NOW, OnlyTheProtocol, agree, outcome, random_outcomes, replaced


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("agent", None, "a value is required, but it is null"),
        ("agent", "", "the name is empty"),
        ("agent", " \t\x1f", "the name is empty"),
        ("task_type", "\xa0\u2003\u3000", "the name is empty"),
        ("agent", "é" * 513, "the name has 513 characters; the limit is 512"),
        ("task_type", None, "a value is required, but it is null"),
        ("success", None, "a value is required, but it is null"),
        ("success", 2, "2 is neither 0 nor 1"),
        ("success", -1, "-1 is neither 0 nor 1"),
        ("duration", -1, "-1.0 is negative"),
        ("duration", math.nan, "nan is not a finite number"),
        ("cost", math.inf, "inf is not a finite number"),
        ("cost", 2e16, "2e+16 is over 1e+15"),
        ("quality", 1.01, "1.01 is over 1"),
        ("timestamp", -1, "-1.0 is before 1970"),
        ("timestamp", NOW + 301, f"{NOW + 301} is 301 seconds in the future"),
        (
            "timestamp",
            2e12,
            "2000000000000.0 is 1.99827e+12 seconds in the future; numbers are read as epoch seconds",
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_outcomes(column, value, cause):
    rows = [outcome(success=1), outcome(success=0) | {column: value}, outcome(success=1, cost=-5)]
    assert agree("aggregate", rows, now=NOW) == f"column {column!r}, row 1: {cause}"


def test_values_at_the_limits_are_taken():
    row = outcome(agent="😀" * 512, duration=1e15, quality=1, cost=-0.0, timestamp=NOW + 300)
    assert len(agree("aggregate", [row], now=NOW)) == 1


def test_a_name_that_is_not_all_white_space_is_taken():
    names = [" a", "\u3000あ", "\u200b", "\xa1", " 😀"]
    assert len(agree("aggregate", [outcome(agent=name) for name in names], now=NOW)) == len(names)


def test_expired_rows_are_checked_too():
    assert "negative" in agree("aggregate", [outcome(cost=-1, timestamp=0)], now=NOW)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"successes": 5}, "'successes', row 1: more successes (5) than attempts (4)"),
        ({"successes": -1}, "'successes', row 1: -1.0 is negative"),
        ({"attempts": -(2**63)}, "'attempts', row 1: -9.223372036854776e+18 is negative"),
        ({"attempts": 2**52 + 4}, "'attempts', row 1: 4503599627370500.0 is over 1e+15"),
        ({"attempts": None}, "'attempts', row 1: a value is required"),
        ({"task_type": None}, "'task_type', row 1: a value is required"),
        ({"decayed_attempts": 1.5}, "'successes', row 1: more successes (2) than decayed_attempts (1.5)"),
        ({"decayed_successes": 4.5}, "more decayed_successes (4.5) than attempts (4)"),
        ({"decayed_shortfall": 3}, "more decayed_shortfall (3) than successes (2)"),
        ({"discounted_attempts": 5}, "more discounted_attempts (5) than attempts (4)"),
        ({"discounted_successes": 3}, "more discounted_successes (3) than successes (2)"),
        ({"average_cost": math.nan}, "'average_cost', row 1: nan is not a finite number"),
        ({"average_quality_score": 2}, "'average_quality_score', row 1: 2.0 is over 1"),
    ],
)
def test_bad_statistics(values, message):
    good = {"task_type": "ops", "attempts": 4, "successes": 2}
    weights = draftpick.Config(quality_weight=1, time_weight=1, cost_weight=1)
    assert message in agree("score", [good, good | values], config=weights)
    assert message in agree("top_k", [good, good | values], 1, config=weights)


def test_a_measure_with_no_weight_is_not_read():
    row = {"attempts": 4, "successes": 2}
    others = {"average_cost": "free", "average_quality_score": 2, "duration_count": -1}
    assert agree("score", [row | others]) == agree("score", [row])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            [outcome(success="false")],
            "column 'success' must hold booleans, or the integers 0 and 1, not string",
        ),
        ([outcome(success=1.0)], "column 'success' must hold booleans"),
        ([outcome(), outcome(success="false")], "column 'success' can't be read: Could not convert 'false'"),
        ([outcome(agent=7)], "column 'agent' must hold strings, not int64"),
        ([outcome(agent=None)], "column 'agent', row 0: a value is required"),
        ([outcome(agent="\ud800")], "column 'agent' can't be read"),
        ([outcome(cost=True)], "column 'cost' must hold numbers, not bool"),
        ([outcome(cost=10**30)], "column 'cost' can't be read"),
        ([outcome(timestamp="today")], "column 'timestamp' must hold timestamps, dates or epoch seconds"),
        ([{"agent": "a", "task_type": "b", "succes": True}], "no column 'success'; did you mean 'succes'?"),
        (random_outcomes(1).append_column("cost", [[1]]), "more than one column named 'cost'"),
        (pd.DataFrame([[1, 2]], columns=["cost", "cost"]), "the table can't be read: Duplicate column"),
        ({"agent": ["a"], "task_type": ["b", "c"], "success": [True]}, "the table can't be read"),
        (outcome(), "column 'agent' can't be read: it is one str, not a list of values"),
        (pa.chunked_array([[1]]), "the table can't be read"),
        (
            "outcomes.csv",
            "expected a table with __arrow_c_stream__, a dict of columns or a list of dicts, not str",
        ),
        (None, "not NoneType"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_tables(table, message):
    assert message in agree("aggregate", table, now=NOW)


@pytest.mark.parametrize(
    "now", [math.nan, math.inf, -1, 10**400, True, "today", pd.NaT], ids=lambda now: str(now)[:9]
)
def test_bad_now(now):
    assert agree("aggregate", [], now=now).startswith("now must be")


def test_bad_arguments(monkeypatch):
    for k in (-1, 1.0, True, None):
        assert agree("top_k", [], k) in (
            f"k must be at least 0, not {k}",
            f"k must be a whole number, not {k}",
        )
    assert agree("score", [], config={}).startswith("config must be a Config, not {}")
    with pytest.raises(InvalidValue, match="threads must be at least 1, not 0"):
        draftpick.aggregate([], threads=0)
    monkeypatch.setenv("DRAFTPICK_INSTRUCTION_SET", "mmx")
    with pytest.raises(InvalidValue, match=r"'mmx', but this machine offers .*baseline"):
        draftpick.score([])


def test_too_many_names(monkeypatch):
    names = [str(index) for index in range(limits.MAX_TASK_TYPES + 1)]
    ones = np.ones(len(names), int)
    with pytest.raises(InvalidValue, match="more than 100,000 task types"):
        draftpick.score({"task_type": names, "attempts": ones, "successes": ones})
    monkeypatch.setattr(limits, "MAX_AGENTS", 6)
    assert agree("aggregate", random_outcomes(100, agents=7), now=NOW) == "the table names more than 6 agents"


def test_a_null_name_at_the_start_of_a_batch_with_a_larger_dictionary():
    names = [["a"], [None, *map(str, range(2000))]]
    task_types = pa.chunked_array([pa.array(chunk).dictionary_encode() for chunk in names])
    stats = pa.table({"task_type": task_types, "attempts": [1] * 2002, "successes": [1] * 2002})
    assert agree("score", stats).startswith("column 'task_type', row 1:")


def test_a_stream_that_fails_midway(api):
    table = random_outcomes(10)

    def batches():
        yield from table.to_batches()
        raise RuntimeError("the disk is gone")

    with pytest.raises(InvalidValue, match="the disk is gone"):
        api.aggregate(OnlyTheProtocol(pa.RecordBatchReader.from_batches(table.schema, batches())), now=NOW)


def strings(offsets, text=b"abcdef"):
    return pa.Array.from_buffers(pa.string(), 2, [None, pa.py_buffer(np.int32(offsets)), pa.py_buffer(text)])


def views(length, buffer, offset):
    packed = struct.pack("i4sii", length, b"xxxx", buffer, offset) * 2
    return pa.Array.from_buffers(pa.string_view(), 2, [None, pa.py_buffer(packed), pa.py_buffer(b"x" * 20)])


MALFORMED = {
    "offset past the end": lambda: strings([0, 2**30, 6]),
    "offset below zero": lambda: strings([0, -(2**30), 6]),
    "not UTF-8": lambda: strings([0, 1, 2], b"\xff\xfe"),
    "index past the end": lambda: pa.DictionaryArray.from_arrays([0, 2**40], ["a"], safe=False),
    "index below zero": lambda: pa.DictionaryArray.from_arrays([0, -1], ["a"], safe=False),
    "null entry": lambda: pa.DictionaryArray.from_arrays([0, 1], ["a", None]),
    "view of no buffer": lambda: views(13, 5, 0),
    "view past the end": lambda: views(13, 0, 8),
    "view before the start": lambda: views(13, 0, -9),
    "view of negative length": lambda: views(-1, 0, 0),
}


@pytest.mark.parametrize("names", MALFORMED.values(), ids=MALFORMED)
def test_malformed_arrow_is_refused(api, names):
    with pytest.raises(InvalidValue, match="column 'task_type'"):
        api.aggregate(replaced(random_outcomes(2), task_type=names()), now=NOW)
    with pytest.raises(InvalidValue, match="column 'task_type'"):
        api.top_k(pa.table({"task_type": names(), "attempts": [1, 1], "successes": [0, 0]}), 1)
