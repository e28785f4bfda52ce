"""On free-threaded Python the GIL stays off, and shared objects stay whole without it."""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import pytest

from draftpick import AgentProfile, Selector, TaskType
from draftpick.classify import classifier_for
from draftpick.config import Config
from draftpick.plugins import Pipeline, TaskRequirements

pytestmark = pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="platform: needs free-threaded Python"
)

USE_EVERYTHING = """
import sys, draftpick
from draftpick.cli import main

for command in [
    "init", "select fix --agents a", "record --agent a --success", "stats", "export out.parquet",
    "replay --tasks 50 --runs 2", "plugins", "report",
]:
    try:
        main(command.split())
    except SystemExit as end:
        assert end.code == 0, command
draftpick.score(draftpick.Selector.open().stats())
assert not sys._is_gil_enabled()
"""

# Each clock spins inside `select` until the other thread is inside its own. With switching off, a thread
# that held a GIL would never let the other get there.
MEET_INSIDE_SELECT = """
import sys, threading, draftpick

inside, met = set(), []

def pick(name):
    def clock():
        if armed:
            inside.add(name)
            spins = 0
            while len(inside) < 2 and spins < 30_000_000:
                spins += 1
            met.append(len(inside) == 2)
        return 1e9

    armed = False
    selector = draftpick.Selector([name], clock=clock)
    armed = True
    selector.select(task_type="x")

sys.setswitchinterval(1000)
threads = [threading.Thread(target=pick, args=[name]) for name in "ab"]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
sys.exit(0 if len(met) >= 2 and all(met) else 3)
"""


def status_of(script, folder, *options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    return subprocess.run([sys.executable, *options, "-c", script], cwd=folder, env=environment).returncode


def together(job, threads=6):
    if sys._is_gil_enabled():
        pytest.skip("an import has turned the GIL on; set PYTHON_GIL=0")
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, range(threads)))


def test_nothing_that_draftpick_imports_turns_the_gil_on(tmp_path):
    assert status_of(USE_EVERYTHING, tmp_path) == 0


@pytest.mark.parametrize(("gil", "status"), [(0, 0), (1, 3)])
def test_threads_select_at_the_same_time_only_without_the_gil(tmp_path, gil, status):
    assert status_of(MEET_INSIDE_SELECT, tmp_path, f"-Xgil={gil}") == status


@pytest.mark.parametrize("strategy", ["uct", "adaptive", "round-robin", "random"])
@pytest.mark.parametrize("stored", [False, True])
def test_threads_that_mix_every_call_lose_nothing(tmp_path, strategy, stored):
    options = {"agents": [f"agent-{i}" for i in range(50)], "strategy": strategy}
    selector = Selector.open(tmp_path, flush_interval=0.01, **options) if stored else Selector(**options)

    def work(thread):
        for turn in range(40):
            kind, guest = f"type-{turn}", f"guest-{thread}-{turn}"
            selector.add_agent(guest)
            selector.record_many(selector.select_many([kind] * 10), [True] * 10)
            selector.record(selector.select("Write tests", explain=True).id, False)
            selector.cancel(selector.select(task_type=kind, exclude=["agent-0"]))
            selector.observe(guest, kind, True, duration=1.0)
            selector.pause(guest, 1)
            selector.rank(task_type=kind, limit=3)
            selector.remove_agent(guest)

    together(work)
    selector.close()
    stats = (Selector.open(tmp_path, read_only=True) if stored else selector).stats()
    assert sum(stats["attempts"].to_pylist()) == 6 * 40 * 12
    assert not any(stats["in_flight"].to_pylist())


def test_threads_share_a_classifier():
    types = [TaskType(f"type-{i}", [f"word{i}", "shared"]) for i in range(6)]
    classifier = classifier_for(Config(task_types=types))
    answers = together(lambda i: {classifier.classify(f"shared word{i} shared") for _ in range(20_000)})
    assert answers == [{each.type} for each in types]


def test_threads_share_a_pipeline():
    selector = Selector([AgentProfile(f"agent-{i}", f"kind-{i % 3}") for i in range(30)])
    pipeline = Pipeline(selector)

    def work(thread):
        for turn in range(200):
            team = pipeline.select(TaskRequirements(f"{thread}-{turn}", "Review", "security", max_agents=3))
            pipeline.record(team, {agent.name: 0.9 for agent in team.agents})

    together(work)
    assert sum(selector.stats()["attempts"].to_pylist()) == 6 * 200 * 3
