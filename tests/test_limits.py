"""Input past a limit is refused by a process that has little memory and CPU time to spend on it."""

import os
import subprocess
import sys

import pytest

from draftpick import InvalidValue, Selector, limits
from tests.clock import Clock

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or bool(os.environ.get("DRAFTPICK_SANITIZE")),
    reason="platform: needs a cap on address space",
)

# The engine reads its limits as it loads, so lower ones are put in place first.
PROGRAM = """
import resource, runpy, sys, types
from itertools import count, repeat
from pathlib import Path

# On top of what is reserved at the start, which is a gigabyte in a free-threaded Python.
room = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + (380 << 20)
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
sys.modules["draftpick.limits"] = types.SimpleNamespace(**runpy.run_path({limits!r}) | {lowered!r})

from draftpick import Config, InvalidValue, Selector, TaskType

def load(name, text):
    Path(name).write_text(text)
    Config.load(name)

selector = Selector(["ann"])
try:
    {call}
except InvalidValue as error:
    print(error)
    assert selector.agents == ("ann",) and not selector.open_picks()
"""

LIST, DEPTH, SIZE = limits.MAX_LIST_LENGTH, limits.MAX_CONFIG_DEPTH, limits.MAX_CONFIG_SIZE
ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
CALLS = {
    "Selector(repeat('bob'))": LIST,
    "selector.add_agents(range(10**12))": LIST,
    "selector.select(task_type='x', agents=repeat('ann'))": LIST,
    "selector.select(task_type='x', exclude=repeat('bob'))": LIST,
    "selector.select_many(repeat('x'))": LIST,
    "selector.record_many([], repeat(True))": LIST,
    "selector.select_many(map(str, range(10**6)))": limits.MAX_TASK_TYPES,
    "Config(task_types=[{'type': str(n)} for n in range(100_001)])": limits.MAX_TASK_TYPES,
    "selector.add_agent('x' * 10**8)": limits.MAX_NAME_LENGTH,
    "selector.select(task_type='é' * 10**8)": limits.MAX_NAME_LENGTH,
    "selector.select('x' * 10**8)": limits.MAX_TEXT_LENGTH,
    "Path('c.yaml').touch(); __import__('os').truncate('c.yaml', 1 << 30); Config.load('c.yaml')": SIZE,
    f"load('c.yaml', {ALIASES!r})": SIZE,
    "load('c.yaml', '- ' * 10**6)": DEPTH,
    "load('c.json', '[' * 10**6)": DEPTH,
    "load('c.toml', 'a = ' + '[' * 10**6)": DEPTH,
    "load('c.toml', 'a.' * 10**6 + 'a = 1')": DEPTH,
}


def refusal(call, folder, **lowered):
    program = PROGRAM.format(call=call, limits=limits.__file__, lowered=lowered)
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout) < 200
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[:60])
def test_the_refusal_names_the_limit(call, tmp_path):
    message = refusal(call, tmp_path)
    assert "limit" in message
    assert f"{CALLS[call]:,}" in message


@pytest.mark.parametrize("call", ["Config(task_types=repeat(TaskType('x')))", "TaskType('x', repeat('y'))"])
def test_a_configuration_takes_no_endless_list(call, tmp_path):
    assert "list" in refusal(call, tmp_path)


def test_agents_past_the_limit(tmp_path):
    message = refusal("selector.add_agents(map(str, range(1000)))", tmp_path, MAX_AGENTS=1000)
    assert message == "that would make 1,001 agents; the limit is 1,000\n"


def test_task_types_that_were_only_looked_at_take_no_room(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TASK_TYPES", 10)
    selector = Selector(["ann"])
    pick = selector.select(task_type="open")
    for number in range(50):
        selector.rank(task_type=f"ranked {number}")
        selector.preview(task_type=f"previewed {number}")
    selector.select_many([str(number) for number in range(9)])
    assert selector.record(pick, True)
    with pytest.raises(InvalidValue, match="11 task types"):
        selector.select(task_type="one more")


def test_task_types_that_a_batch_brings_back_count_toward_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TASK_TYPES", 10)
    selector, names = Selector(["ann"]), [str(number) for number in range(15)]
    for name in names[:10]:
        selector.rank(task_type=name)
    with pytest.raises(InvalidValue, match="11 task types"):
        selector.select_many(names)
    assert len(selector.select_many(names[:10])) == 10


def test_expired_task_types_take_no_room(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TASK_TYPES", 10)
    clock = Clock()
    selector = Selector(["ann"], clock=clock)
    for year in range(3):
        names = [f"{year}-{number}" for number in range(10)]
        selector.ingest({"agent": ["ann"] * 10, "task_type": names, "success": [True] * 10})
        assert selector.stats()["task_type"].to_pylist() == names
        clock.advance(days=365)


def test_open_picks_past_the_limit(tmp_path):
    message = refusal("selector.select_many(['x'] * 5000)", tmp_path, MAX_OPEN_PICKS=1000)
    assert message == "that would make 5,000 open picks; the limit is 1,000\n"
    call = "full = Selector(['bob']); [full.select(task_type='x') for _ in count()]"
    assert (
        refusal(call, tmp_path, MAX_OPEN_PICKS=1000)
        == "that would make 1,001 open picks; the limit is 1,000\n"
    )
