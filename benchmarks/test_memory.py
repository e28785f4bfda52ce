"""Resident memory, measured in a new process for each figure. Linux only."""

import subprocess
import sys

import pytest

from benchmarks.ratios import Target

TARGETS = [
    Target("Memory for each active pair, 200,000 agents, 1 type", "one type", at_most=300, unit="bytes"),
    Target("Memory for each active pair, 25,000 agents, 8 types", "eight types", at_most=300, unit="bytes"),
    Target("Memory for 1,000 pairs never tried", "never tried", unit="bytes"),
    Target("Memory gained over 10 million cycles", "growth", at_most=0, unit="bytes"),
]

PRELUDE = """
import mmap
from draftpick import Selector

def resident():
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[1]) * mmap.PAGESIZE

def cycle(task_type, count):
    for i in range(count):
        selector.record(selector.select(task_type=task_type), i % 3 > 0, duration=1.0, quality=0.5, cost=0.1)

selector = Selector([f"agent-{{i}}" for i in range({agents})], clock=lambda: 1.7e9)
cycle("warm-up", 100)
resident()
before = resident()
"""

CASES = {
    "one type": (200_000, "cycle('x', 800_000)", 200_000),
    "eight types": (25_000, "for kind in 'abcdefgh': cycle(kind, 100_000)", 200_000),
    "never tried": (1_000_000, "for kind in range(1000): cycle(str(kind), 1)", 1_000_000),
    "growth": (100, "cycle('warm-up', 10_000_000)", 1),
}


@pytest.mark.parametrize("name", CASES)
def test_memory(figures, name):
    agents, work, units = CASES[name]
    program = f"{PRELUDE.format(agents=agents)}{work}\nprint(resident() - before)"
    figures[name] = int(subprocess.check_output([sys.executable, "-c", program])) / units
