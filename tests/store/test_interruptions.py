"""Ctrl-C in a long call: all of its change is made or none, in memory and in the store alike."""

import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from draftpick import Selector
from tests.store.helpers import total

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="platform: needs setitimer")

SIZE = 10_000


def state(selector):
    selector.sync()
    return len(selector.agents), total(selector, "in_flight"), total(selector)


def interrupt_ever_later(selector, call, change):
    """Until the change is made."""

    def interrupt(*_):
        if is_armed:
            raise KeyboardInterrupt

    is_armed = False  # The last call's timer may still go off.
    signal.signal(signal.SIGALRM, interrupt)
    before, delay = state(selector), 1e-5
    while state(selector) == before:
        try:
            is_armed = True
            signal.setitimer(signal.ITIMER_REAL, delay)
            call()
            is_armed = False
        except KeyboardInterrupt:
            is_armed = False
        delay *= 1.5
    assert state(selector) == tuple(map(sum, zip(before, change, strict=True)))


def make_long_calls(selector):
    names = [str(number) for number in range(2 * SIZE)]
    table = pa.table({"agent": names[SIZE:], "task_type": ["work"] * SIZE, "success": [True] * SIZE})
    Selector().ingest(table)  # An interrupted import would spoil its module.
    interrupt_ever_later(selector, lambda: selector.add_agents(names[:SIZE]), (SIZE, 0, 0))
    interrupt_ever_later(selector, lambda: selector.ingest(table), (SIZE, 0, SIZE))
    interrupt_ever_later(selector, lambda: selector.select_many(["work"] * SIZE), (0, SIZE, 0))
    ids = [pick.id for pick in selector.open_picks()]
    interrupt_ever_later(selector, lambda: selector.record_many(ids, [True] * SIZE), (0, -SIZE, SIZE))


def in_a_child(opening):
    program = f"from {__name__} import *\nwith {opening} as selector: make_long_calls(selector)"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.native
def test_in_memory():
    in_a_child("Selector()")


@pytest.mark.slow
def test_on_a_store(folder):
    in_a_child(f"Selector.open({str(folder)!r}, selection_log=False)")
    with Selector.open(folder) as selector:
        assert state(selector) == (2 * SIZE, 0, 2 * SIZE)
