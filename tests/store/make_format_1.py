"""Writes format_1.sqlite, which every later version must open. Run it only while format 1 is unreleased.

python -m tests.store.make_format_1
"""

import shutil
import tempfile
from pathlib import Path

import pyarrow as pa

from draftpick import Config, Selector
from tests.store.helpers import DAY, START, Clock

FIXTURE = Path(__file__).with_name("format_1.sqlite")
CONFIG = Config(retention_days=120)


def live_a_day(selector, clock, name):
    """Makes an event of each common kind."""
    selector.add_agents([name, "zoë", "gone"])
    outcomes = {"agent": [name, "gone"], "task_type": ["testing"] * 2, "success": [True, False]}
    selector.ingest(pa.table(outcomes), key=name)
    selector.remove_agent("gone")
    selector.observe("zoë", "security", True, duration=8.0, at=clock.now - 3 * DAY)
    done, cancelled, _ = selector.select_many(["security"] * 3)
    selector.record(done, True, duration=2.0, quality=0.5, cost=0.25)
    selector.cancel(cancelled)
    selector.pause(name)


if __name__ == "__main__":
    clock = Clock(START - DAY)
    with tempfile.TemporaryDirectory() as folder:
        with Selector.open(folder, strategy="round-robin", config=CONFIG, clock=clock) as selector:
            live_a_day(selector, clock, "ann")
            selector.sync()
            selector._keeper.replica._compact(0)  # One day is in the snapshot, and the next in the log.
            clock.now = START
            live_a_day(selector, clock, "bob")
        shutil.copyfile(Path(folder, "store.sqlite"), FIXTURE)
