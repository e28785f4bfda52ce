"""An upgrade under running processes of release 0.1.0. .ci/old-build builds that, and runs this file."""

import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from draftpick import Selector
from tests.store.helpers import counts, cycle, total

RECORD_UNTIL_REFUSED = """
import sys, draftpick
from draftpick.store.interface import FORMAT
assert FORMAT == 1
selector = draftpick.Selector.open(sys.argv[1], ["ann"])
print(selector.select(task_type="open").id, flush=True)
acknowledged = 0
try:
    while True:
        acknowledged += selector.record(selector.select(task_type=sys.argv[2]), True)
except draftpick.StoreError:
    pass
refused = 0
for call in [lambda: selector.observe("ann", "late", True), lambda: selector.add_agent("late")] * 3:
    try:
        call()
    except draftpick.StoreError:
        refused += 1
print(acknowledged, refused)
"""

RECORD_AFTER_A_WAIT = """
import sys, draftpick
selector = draftpick.Selector.open(sys.argv[1], ["ann"], flush_interval=eval(sys.argv[2]))
pick = selector.select(task_type="work")
print(flush=True)
sys.stdin.readline()
for name, call in [("record", lambda: selector.record(pick, True)), ("close", selector.close)]:
    try:
        call()
    except draftpick.StoreError:
        print(name)
"""


@pytest.fixture
def old():
    """Starts the old build's Python with these arguments."""
    environment = os.environ | {"PYTHONPATH": os.environ["DRAFTPICK_OLD_BUILD"]}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen([sys.executable, *arguments], env=environment, text=True, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.mark.parametrize("seed", range(8))
def test_busy_old_writers_are_stopped_and_lose_nothing(location, old, seed):
    writers = {name: old("-c", RECORD_UNTIL_REFUSED, location, name) for name in ("first", "second")}
    open_ids = [writer.stdout.readline().strip() for writer in writers.values()]
    time.sleep(random.Random(seed).uniform(0, 0.5))
    with Selector.open(location) as selector:
        assert [selector.record(pick_id, True) for pick_id in open_ids] == [True, True]
        ends = {name: writer.communicate(timeout=60)[0].split() for name, writer in writers.items()}
        cycle(selector)
    stored = counts(Selector.open(location, read_only=True), ["attempts"])
    for name, (acknowledged, refused) in ends.items():
        assert (stored.pop(("ann", name, "attempts"), 0), refused) == (int(acknowledged), "6")
    assert stored == {("ann", "open", "attempts"): 2, ("ann", "work", "attempts"): 1}


@pytest.mark.parametrize(("flush_interval", "refuser"), [("None", "record"), ("3600", "close")])
def test_an_idle_old_process_gets_an_error(location, old, flush_interval, refuser):
    process = old("-c", RECORD_AFTER_A_WAIT, location, flush_interval)
    process.stdout.readline()
    with Selector.open(location) as selector:
        cycle(selector, 3)
    assert refuser in process.communicate("\n", timeout=60)[0].split()
    with Selector.open(location) as selector:
        assert total(selector) == 3


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_the_old_command_line_is_refused(location, old, is_upgraded):
    def run(*arguments):
        return old("-m", "draftpick", "--store", location, *arguments).communicate(timeout=60)[1]

    if is_upgraded:
        assert run("select", "task", "--agents", "ann").startswith("Pick ")
    with Selector.open(location, ["ann"]) as selector:
        cycle(selector)
    for arguments in (["select", "task"], ["stats"]):
        assert "upgrade draftpick" in run(*arguments)
    with Selector.open(location) as selector:
        assert total(selector) == 1
