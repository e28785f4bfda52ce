"""Four worker processes, each running five tasks at a time, learn together through one store."""

import asyncio
import multiprocessing
import tempfile

from draftpick import Selector

REPLIES = {"careless": "5", "careful": "4"}


async def ask(agent, question):
    await asyncio.sleep(0.01)
    return REPLIES[agent]


async def work(selector):
    for _ in range(20):
        # The block selects, times the work, and records off the event loop. An exception is a failure.
        async with selector.task("What is 2 + 2?") as pick:
            pick.success = await ask(pick.agent, pick.description) == "4"


async def serve(store):
    with Selector.open(store, list(REPLIES)) as selector:
        await asyncio.gather(*(work(selector) for _ in range(5)))


def worker(store):
    asyncio.run(serve(store))


def main(store):
    with multiprocessing.get_context("spawn").Pool(4) as workers:
        workers.map(worker, [store] * 4, chunksize=1)

    with Selector.open(store, read_only=True) as selector:
        for row in selector.stats().to_pylist():
            print(f"{row['agent_name']}: {row['attempts']} tasks, {row['success_rate']:.0%} good")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
