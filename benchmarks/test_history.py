"""The history of a store with a million outcomes, against reading the same rows from a Parquet file."""

import pyarrow.parquet
import pytest

from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Selector

ROWS = 1_000_000
PARQUET = ("a Parquet read",)
TARGETS = [
    Target("`history()` of a million rows", "history", PARQUET, at_most=3),
    Target("`amend` of the newest of them", "amend, newest", PARQUET),
    Target("`amend` of the oldest of them", "amend, oldest", PARQUET),
]


@pytest.fixture(scope="module")
def selector(tmp_path_factory):
    folder, agents = tmp_path_factory.mktemp("store"), [f"agent-{number}" for number in range(100)]
    with Selector.open(folder, agents, flush_interval=0.05, selection_log=False) as selector:
        for number in range(ROWS):
            pick = selector.select(task_type=f"type-{number % 8}")
            selector.record(pick, number % 3 > 0, duration=number % 997 / 7)
    with Selector.open(folder) as selector:
        yield selector


def test_history(measure, selector, tmp_path):
    history, path = selector.history(), tmp_path / "history.parquet"
    assert len(history) == ROWS
    pyarrow.parquet.write_table(history, path)
    oldest, newest = (history["pick_id"][place].as_py() for place in (0, -1))
    measure(
        Work("history", selector.history),
        Work(PARQUET[0], lambda: pyarrow.parquet.read_table(path)),
        Work("amend, newest", lambda: selector.amend(newest, quality=0.5)),
        Work("amend, oldest", lambda: selector.amend(oldest, quality=0.5)),
        rounds=7,
    )
