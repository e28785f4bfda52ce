"""The logs and the statistics file, beside a process that is suspended or has a wrong clock."""

import json
import os
import signal

import pytest

from draftpick import Config, Selector
from draftpick.store import find_pick
from draftpick.store.local import appending, rotating_file, statistics_file
from tests.store.helpers import AGENTS, DAY, START, Child, Clock, needs_fork

YEAR = 365 * DAY


def work(folder, now=START, count=1, **options):
    """Open the store at a time, do some tasks, and return their ids."""
    with Selector.open(folder, AGENTS, clock=Clock(now), **options) as selector:
        picks = selector.select_many(["work"] * count)
        for pick in picks:
            selector.record(pick, True)
    return [pick.id for pick in picks]


def attempts_in_file(folder):
    records = json.loads((folder / "performance-stats.json").read_bytes())["agent_stats"]
    return sum(record["attempts"] for record in records)


def are_logged(folder, ids):
    return all(None not in find_pick(folder, pick_id) for pick_id in ids)


def work_but_stop_before(owner, name, folder):
    """Do a task, and suspend this process on its first call to one of our functions."""
    real = getattr(owner, name)

    def stop_first(*arguments):
        setattr(owner, name, real)
        os.kill(os.getpid(), signal.SIGSTOP)
        return real(*arguments)

    setattr(owner, name, stop_first)
    return work(folder)


@needs_fork
@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (rotating_file, "append_lines"),
        (rotating_file.RotatingFile, "_rotate"),
        (appending, "_ends_a_line"),
        (statistics_file, "statistics_lines"),
        (statistics_file, "publish"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_suspended_process_blocks_nobody_and_undoes_nothing(folder, monkeypatch, owner, name):
    monkeypatch.setattr(rotating_file, "LARGEST_FILE", 1)
    ids = work(folder)
    sleeper = Child(work_but_stop_before, owner, name, folder)
    assert os.WIFSTOPPED(os.waitpid(sleeper.process.pid, os.WUNTRACED)[1])
    try:
        ids += work(folder, count=2) + work(folder, count=2)
        assert are_logged(folder, ids)
        assert attempts_in_file(folder) == 6
    finally:
        os.kill(sleeper.process.pid, signal.SIGCONT)
    assert are_logged(folder, ids + sleeper.result())
    assert attempts_in_file(folder) == 6
    assert not list(folder.glob("*.draft"))


@pytest.mark.parametrize("count", [0, 1], ids=["idle", "busy"])
@pytest.mark.parametrize("error", [YEAR, -YEAR], ids=["ahead", "behind"])
def test_a_process_with_a_wrong_clock_loses_no_line_and_no_figure(folder, error, count):
    ids = work(folder, START - DAY, 3) + work(folder, START, 2)
    for _ in range(2):
        work(folder, START + error, count)
        assert are_logged(folder, ids)
        assert attempts_in_file(folder) >= 5
    for later in (1, DAY, 2 * DAY):
        ids += work(folder, START + later)
        assert are_logged(folder, ids)
        with Selector.open(folder, clock=Clock(START + later), read_only=True) as selector:
            assert attempts_in_file(folder) == sum(selector.stats()["attempts"].to_pylist()) >= len(ids)


@pytest.mark.parametrize("error", [YEAR, -YEAR], ids=["ahead", "behind"])
def test_one_wrong_reading_in_this_process(folder, error):
    ids, clock = work(folder, count=3), Clock()
    with Selector.open(folder, clock=clock) as selector:
        clock.now = START + error
        selector.select(task_type="other")
        selector.sync()
        clock.now = START + 1
        selector.record(pick := selector.select(task_type="work"), True)
    assert are_logged(folder, [*ids, pick.id])
    assert attempts_in_file(folder) == 4


@pytest.mark.parametrize("error", [YEAR, -YEAR], ids=["ahead", "behind"])
def test_the_first_reading_may_be_the_wrong_one(folder, error):
    work(folder, START + error, 0)
    ids = work(folder) + work(folder, START + 1)
    assert are_logged(folder, ids)
    assert attempts_in_file(folder) == 2


def test_a_line_from_the_future_keeps_no_other_from_expiring(folder):
    config = Config(retention_days=2)
    work(folder, START + 50 * YEAR, config=config)
    for day in range(8):
        work(folder, START + day * DAY)
    times = {json.loads(line)["timestamp"] for path in folder.glob("sel*") for line in path.open()}
    assert max(times) < "2028"
    assert len(times) <= 6


def test_a_long_absence_is_believed_after_an_hour(folder, caplog):
    work(folder, count=3)
    work(folder, START + YEAR)
    assert attempts_in_file(folder) == 3
    assert "the clock has leapt 365 days" in caplog.text
    work(folder, START + YEAR + 3600)
    assert attempts_in_file(folder) == 2


def test_long_absences_are_believed_at_once_where_they_are_the_habit(folder):
    for year in range(3):
        work(folder, START + year * YEAR, count=year + 1)
    assert attempts_in_file(folder) == 3
