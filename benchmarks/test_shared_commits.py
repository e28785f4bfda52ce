"""Many threads or tasks that record to a server, against one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.ratios import Target
from benchmarks.timing import Work
from draftpick import Selector
from tests.store.server import Server

MANY = 64
TARGETS = [
    Target(
        f"{MANY} {callers} on Valkey, for each cycle",
        f"{MANY} {callers}",
        (f"one of the {callers}",),
        at_least=10,
    )
    for callers in ("threads", "tasks with `arecord`", "tasks with `task()`")
]


@pytest.fixture
def selector(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agents = [f"agent-{number}" for number in range(100)]
    with Server(tmp_path) as server, Selector.open(server.url, agents) as selector:
        yield selector


def compare(measure, callers, run):
    """`run(n, cycles)` has n callers do so many cycles each."""
    measure(
        Work(f"{MANY} {callers}", lambda: run(MANY, 200), MANY * 200),
        Work(f"one of the {callers}", lambda: run(1, 1000), 1000),
        rounds=7,
    )


def test_threads(measure, selector):
    def work(cycles):
        for number in range(cycles):
            selector.record(selector.select(task_type="work"), number % 3 > 0, duration=41.0)

    with ThreadPoolExecutor(MANY) as threads:
        compare(measure, "threads", lambda count, cycles: list(threads.map(work, [cycles] * count)))


async def with_arecord(selector, cycles):
    for number in range(cycles):
        await selector.arecord(selector.select(task_type="work"), number % 3 > 0, duration=41.0)


async def with_blocks(selector, cycles):
    for _ in range(cycles):
        async with selector.task(task_type="work"):
            pass


@pytest.mark.parametrize(("call", "work"), [("arecord", with_arecord), ("task()", with_blocks)])
def test_tasks(measure, selector, call, work):
    async def together(count, cycles):
        await asyncio.gather(*(work(selector, cycles) for _ in range(count)))

    compare(measure, f"tasks with `{call}`", lambda count, cycles: asyncio.run(together(count, cycles)))
