"""The `error` column of a table of outcomes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from draftpick import Selector, reference
from draftpick._base.records import ERRORS
from draftpick._core.engine import Events
from draftpick._core.tables import BLOCK
from draftpick.tables import grouping
from tests.tables.twins import NOW, agree, assert_same, outcome, random_outcomes, replaced

MEASURES = {"duration": 2.0, "quality": 0.5, "cost": 3.0}


def with_errors(rows, **options):
    words = pa.array([*ERRORS, None, "Connection reset"])
    errors = words.take(np.random.default_rng(1).integers(len(words), size=rows))
    return replaced(random_outcomes(rows, **options), error=errors)


@pytest.mark.parametrize(("error", "attempts"), list(zip(ERRORS, (1, 1, 0, 0), strict=True)))
def test_only_an_outage_is_an_attempt_and_it_is_discounted(api, error, attempts):
    (row,) = api.aggregate([outcome(success=False, error=error, **MEASURES)], now=NOW).to_pylist()
    assert (row["errors"], row["duration_count"], row["quality_count"]) == (1, 0, 0)
    assert {row[name] for name in ("attempts", "failures", "discounted_attempts", "cost_count")} == {attempts}


@pytest.mark.parametrize("rows", [1, 40, BLOCK + 1, 3 * BLOCK])
@pytest.mark.parametrize("options", [{"agents": 1, "days": 0}, {"agents": 300}])
def test_native_and_reference_agree(rows, options):
    assert isinstance(agree("aggregate", with_errors(rows, **options), now=NOW), pa.Table)


def test_threads_of_which_only_one_meets_errors(monkeypatch):
    monkeypatch.setattr(grouping, "_LEAST_ROWS_FOR_A_THREAD", 100)
    table = with_errors(600)
    late = pc.if_else(np.arange(600) < 400, None, table["error"])
    assert sum(agree("aggregate", replaced(table, error=late), now=NOW, threads=3)["errors"].to_pylist())


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.cast(pa.large_string()),
        lambda text: text.cast(pa.string_view()),
        lambda text: text.dictionary_encode(),
        lambda text: text.cast(pa.string_view()).dictionary_encode(),
        pc.run_end_encode,
    ],
)
def test_any_layout_of_text(api, encode):
    table = with_errors(50)
    encoded = replaced(table, error=encode(table["error"]), success=table["success"].cast(pa.int8()))
    assert api.aggregate(encoded, now=NOW) == api.aggregate(table, now=NOW)


@pytest.mark.parametrize(
    "errors",
    [[None, None], ["reset", "Timeout"], [1, 2], [True, False], [{"code": 5}, None], [OSError(), "\ud800"]],
)
def test_anything_else_in_the_column_is_passed_over(api, errors):
    rows = [outcome(success=False, error=error) for error in errors]
    assert api.aggregate(rows, now=NOW) == api.aggregate([outcome(success=False)] * 2, now=NOW)


def test_a_kind_among_exceptions_counts_but_not_on_a_success(api):
    rows = [outcome(success=False, error=error) for error in (OSError(), "timeout")]
    (row,) = api.aggregate([*rows, outcome(error="rate_limit")]).to_pylist()
    assert (row["attempts"], row["successes"], row["errors"]) == (3, 1, 1)


def test_ingest_counts_as_observe_and_the_reference_do():
    table = with_errors(400, agents=40, days=20)
    agents = table["agent"].unique().to_pylist()
    ingesting, observing = (Selector(agents, clock=lambda: NOW, strategy="uct") for _ in range(2))
    twin = reference.Selector(clock=lambda: NOW, strategy="uct")
    ingesting.ingest(table)
    twin.ingest(table)
    for row in table.to_pylist():
        error, row["at"] = row.pop("error"), row.pop("timestamp")
        error = error if error in ERRORS and not row["success"] else None
        observing.observe(row.pop("agent"), row.pop("task_type"), row.pop("success"), error=error, **row)
    rounded = ["decayed_attempts", "decayed_successes"]
    for expected in (observing.stats(), twin.stats(), agree("aggregate", table, now=NOW)):
        assert_same(ingesting.stats().drop_columns(rounded), expected.drop_columns(rounded))
        for name in rounded:
            assert_same(ingesting.stats()[name], expected[name])
    assert ingesting.history() == observing.history()


def test_ingested_errors_open_no_breaker_and_pause_nobody():
    selector = Selector()
    selector.ingest([outcome(success=False, error=error) for error in ERRORS * 50])
    assert selector.health()["state"].to_pylist() == ["healthy"]


@pytest.mark.parametrize(("success", "error"), [(0, 5), (0, -1), (0, np.nan), (1, 1)])
def test_a_row_that_no_store_could_read_is_not_written(success, error):
    columns = np.array([[0, 0, success, 1, 1, 1, NOW, error]], np.float64).reshape(8, 1)
    with pytest.raises(ValueError, match="row 0 has an error"):
        Events().rows(["ann"], ["work"], columns, NOW)
