"""How long whole processes take: an import, and the commands that scripts run in loops.

Run it in an environment with no .pth files that import anything, since they slow the bare Python too.
"""

import subprocess
import sys
from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Selector

BARE = ("a bare Python",)
TARGETS = [
    Target("`import draftpick`, whole process", "import", BARE, at_most=3),
    Target("The same, with a selector and its first pick", "first pick", BARE),
    Target("`draftpick select`, whole process", "select, small store", BARE, at_most=7),
    Target("`draftpick select` on 10,000 by 12", "select, large store", at_most=0.5, unit="s"),
    Target("`draftpick record`", "record, small store", BARE),
    Target("The same on 10,000 agents by 12 task types", "record, large store", ("record, small store",)),
    Target("`draftpick stats`", "stats, small store", ("import pyarrow.compute",)),
    Target("The same on 10,000 agents by 12 task types", "stats, large store", ("stats, small store",)),
]

PROGRAMS = {
    "a bare Python": "pass",
    "import": "import draftpick",
    "first pick": "from draftpick import Selector; Selector(['a', 'b']).select('Audit the auth flow')",
    "import pyarrow.compute": "import pyarrow.compute",
}
COMMAND = "from draftpick.__main__ import run; run()"  # what the installed script does


def python(program, *arguments):
    subprocess.run([sys.executable, "-c", program, *arguments], check=True, capture_output=True)


def commands(size, store, agent_count):
    agents, places = [f"agent-{number}" for number in range(agent_count)], np.arange(36 * agent_count)
    random = np.random.default_rng(0)
    columns = {
        "agent": pa.array(agents).take(places % agent_count),
        "task_type": np.array(["security", *(f"type-{n}" for n in range(11))])[places // agent_count % 12],
        "success": random.random(len(places)) < 0.7,
        "duration": random.exponential(60, len(places)),
        "quality": random.random(len(places)),
    }
    with Selector.open(store, agents) as selector:
        selector.ingest(pa.table(columns))

    def new_pick():
        with Selector.open(store) as selector:
            return selector.select(task_type="security").id

    draftpick = partial(python, COMMAND, "--store", store)
    return (
        Work(f"select, {size} store", partial(draftpick, "select", "Audit the auth flow")),
        Work(f"record, {size} store", partial(draftpick, "record", "--success"), setup=new_pick),
        Work(f"stats, {size} store", partial(draftpick, "stats")),
    )


def test_small_store(measure, tmp_path):
    programs = (Work(name, partial(python, program)) for name, program in PROGRAMS.items())
    measure(*commands("small", tmp_path, 10), *programs, rounds=25)


def test_large_store(measure, tmp_path):
    measure(*commands("large", tmp_path, 10_000), rounds=3)
