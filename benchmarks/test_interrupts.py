"""The longest that a call on a million agents keeps Ctrl-C waiting, in CPU time. POSIX only."""

import signal
import time
from itertools import pairwise

import pyarrow as pa

from benchmarks.ratios import Target
from draftpick import Selector

AGENTS = 1_000_000
CALLS = ["add_agents", "select_many", "record_many", "rank", "stats", "ingest"]
TARGETS = [
    Target(
        f"Longest wait for Ctrl-C in `{call}`, a million agents", f"{call} is deaf", at_most=1000, unit="ms"
    )
    for call in CALLS
]


def test_waits(figures):
    def listen(call, *arguments, **options):
        heard = [time.process_time()]
        signal.signal(signal.SIGALRM, lambda *_: heard.append(time.process_time()))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        try:
            return call(*arguments, **options)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            waits = (end - start for start, end in pairwise([*heard, time.process_time()]))
            figures[f"{call.__name__} is deaf"] = 1000 * max(waits)

    names, selector = [f"agent-{number}" for number in range(AGENTS)], Selector(strategy="uct")
    task_types, successes = ["work"] * AGENTS, [True] * AGENTS
    listen(selector.add_agents, names)
    listen(selector.record_many, listen(selector.select_many, task_types), successes)
    listen(selector.rank, task_type="work")
    listen(selector.stats)
    listen(
        Selector(strategy="uct").ingest,
        pa.table({"agent": names, "task_type": task_types, "success": successes}),
    )
