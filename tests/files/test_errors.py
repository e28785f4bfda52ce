"""The `error` column of a file: ours, and other tools'."""

import io
import json

import pyarrow as pa
import pyarrow.parquet
import pytest

from draftpick import Selector
from draftpick._base.records import ERRORS
from draftpick.files import import_outcomes, read_outcomes, write_table
from tests.clock import Clock

FAILURE = {"agent": "ann", "task_type": "work", "success": False}


def read(text, format="csv"):
    return read_outcomes(io.BytesIO(text.encode()), format=format)


@pytest.mark.parametrize("format", ["csv", "tsv", "json", "jsonl", "parquet", "arrow"])
def test_a_history_comes_back_whole(tmp_path, format):
    now, path = [1_700_000_000.0], tmp_path / f"history.{format}"
    first, second = (Selector(["ann"], strategy="fixed", clock=lambda: now[0]) for _ in range(2))
    for error in (None, *ERRORS, None):
        now[0] += 1000.25
        first.record(first.select(task_type="work"), False, error=error, duration=2, quality=0.5, cost=1)
    first.observe("ann", "other", False, error="rate_limit")
    write_table(first.history(), path)
    assert import_outcomes(second, read_outcomes(path)).taken == 7
    assert second.stats() == first.stats()
    of_picks = ["pick_id", "strategy"]
    assert second.history().drop_columns(of_picks) == first.history().drop_columns(of_picks)
    assert second.history()["error"].to_pylist() == [None, *ERRORS, None, "rate_limit"]
    assert [import_outcomes(each, read_outcomes(path)).repeated for each in (first, second)] == [7, 7]


def test_only_a_failures_exact_kind_counts_in_any_case_and_spacing():
    cells = [
        "no, Rate Limit ",
        "no,rate-limit",
        "no,RateLimit",
        "no,TIMEOUT",
        "no,bad\u00a0request",
        "no,timeout after 5 s",
        "no,",
        "yes,timeout",
    ]
    table = read("agent,task_type,success, Error\n" + "".join(f"ann,work,{each}\n" for each in cells))
    assert table["error"].to_pylist() == [*["rate_limit"] * 3, "timeout", "bad_request", None, None, None]


@pytest.mark.parametrize(
    "text",
    [
        'agent,task_type,success,error\nann,work,no,"Traceback:\n  File ""a.py"", line 1\nOSError"\n',
        "agent,task_type,success,error\nann,work,no,reset\n,,,a note\nagent,task_type,success,message\n",
        "agent,task_type,success,error,Error\nann,work,no,reset,500\n",
    ],
)
def test_other_tools_messages_change_nothing(text):
    assert read(text).to_pylist() == [FAILURE]


@pytest.mark.parametrize("error", [{"code": 500}, ["reset"], True, 500, "\ud800", "Connection reset"])
def test_json_may_have_any_value_there(error):
    records = [FAILURE | {"error": error, "Error": None}, FAILURE | {"Error": "timeout"}]
    assert read(json.dumps(records), "json")["error"].to_pylist() == [None, "timeout"]


@pytest.mark.parametrize("error", [{"code": 500}, ["reset"], True, 500, b"\xff", None])
def test_parquet_may_have_any_type_there(tmp_path, error):
    pyarrow.parquet.write_table(pa.Table.from_pylist([FAILURE | {"error": error}]), tmp_path / "log.parquet")
    assert read_outcomes(tmp_path / "log.parquet").to_pylist() == [FAILURE]


def test_rows_that_were_imported_without_their_errors_are_known():
    selector = Selector(clock=Clock())
    table = pa.Table.from_pylist([FAILURE | {"task_id": str(n), "error": "timeout"} for n in range(3)])
    import_outcomes(selector, table.slice(0, 2).drop_columns("error"))
    assert import_outcomes(selector, table) == (1, 0, 2)
