"""How long a whole `draftpick select` process takes, and how fast a CSV file is read."""

import subprocess
import sys
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Selector
from draftpick.files import read_outcomes, write_table

TARGETS = [
    Target("`draftpick select`, whole process", "select process", ("import numpy",), at_most=2),
    Target("The same on 10,000 agents by 12 task types", "select, large store", at_most=0.5, unit="s"),
    Target("The same, against a small store", "select, large store", ("select, small store",)),
    Target("Read and check a CSV file of a million outcomes", "read_outcomes", ("PyArrow, unchecked",)),
]

PROCESSES = {
    "select process": ["-m", "draftpick", "select", "Audit the auth flow", "--store", "store"],
    "import numpy": ["-c", "import numpy"],
}
READERS = {"read_outcomes": read_outcomes, "PyArrow, unchecked": pyarrow.csv.read_csv}


def test_process(measure, tmp_path):
    run = partial(subprocess.run, cwd=tmp_path, check=True, capture_output=True)
    measure(*(Work(name, partial(run, [sys.executable, *PROCESSES[name]])) for name in PROCESSES), rounds=25)


def test_large_store(measure, tmp_path):
    def selecting(name, agent_count):
        agents, places = [f"agent-{number}" for number in range(agent_count)], np.arange(36 * agent_count)
        random = np.random.default_rng(0)
        columns = {
            "agent": pa.array(agents).take(places % agent_count),
            "task_type": np.char.add("type-", (places // agent_count % 12).astype(str)),
            "success": random.random(len(places)) < 0.7,
            "duration": random.exponential(60, len(places)),
            "quality": random.random(len(places)),
        }

        def add_an_outcome():
            """As `draftpick record` would between two picks."""
            with Selector.open(tmp_path / name) as selector:
                selector.observe(agents[0], "type-0", True)

        with Selector.open(tmp_path / name, agents) as selector:
            selector.ingest(pa.table(columns))
        command = [sys.executable, "-m", "draftpick", "select", "--task-type", "type-0", "--store", name]
        run = partial(subprocess.run, command, cwd=tmp_path, check=True, capture_output=True)
        return Work(name, run, setup=add_an_outcome)

    measure(selecting("select, large store", 10_000), selecting("select, small store", 10), rounds=5)


@pytest.fixture(scope="module")
def outcomes_file(tmp_path_factory):
    rows, random = 1_000_000, np.random.default_rng(0)
    columns = {
        "agent": np.char.add("agent-", random.integers(100, size=rows).astype(str)),
        "task_type": np.char.add("type-", random.integers(8, size=rows).astype(str)),
        "success": random.random(rows) < 0.7,
        "duration": random.exponential(60, rows).round(3),
        "cost": random.exponential(0.05, rows).round(5),
        "timestamp": pa.array(1_700_000_000 + np.arange(rows), pa.timestamp("s", "UTC")),
    }
    path = tmp_path_factory.mktemp("csv") / "outcomes.csv"
    write_table(pa.table(columns), path)
    return path


def test_read_csv(measure, outcomes_file):
    measure(*(Work(name, partial(read, outcomes_file)) for name, read in READERS.items()), rounds=5)
