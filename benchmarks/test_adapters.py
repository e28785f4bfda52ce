"""What each adapter adds to a call of its host. The agents are mocks that take no time."""

import asyncio
import gc
import os
import statistics
import time
from contextlib import asynccontextmanager, nullcontext
from typing import TypedDict

import pytest

from benchmarks.ratios import Target
from benchmarks.timing import Work, repeated
from draftpick import Selector

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
litellm = pytest.importorskip("litellm")

ROUNDS, REQUESTS = 15, 20
MESSAGES = [{"role": "user", "content": "Add unit tests for the parser of the configuration files"}]
CASES = {
    "200 deployments": {},
    "200 deployments with an rpm": {"rpm": 10**6},
    "200 deployments with an order": {"order": 1},
}

TARGETS = [
    Target(
        f"A LiteLLM request, {case}",
        f"routed, {case}",
        (f"the Router alone, {case}",),
        at_most=1.1,
    )
    for case in CASES
]
TARGETS += [
    Target(
        "The same 200, against a filter that only takes the first",
        "routed, 200 deployments",
        ("any filter, 200 deployments",),
    ),
    *(
        Target(
            f"A LangGraph run, {size} agents",
            f"supervised, {size}",
            (f"a node that takes the first of {size}",),
        )
        for size in (4, 200)
    ),
    Target("An MCP call, select or record", "MCP call", ("an empty tool",)),
]


class First(litellm.integrations.custom_logger.CustomLogger):
    async def async_filter_deployments(self, model, healthy_deployments, *_, **__):
        return healthy_deployments[:1]


@asynccontextmanager
async def any_filter():
    litellm.logging_callback_manager.add_litellm_callback(first := First())
    yield
    litellm.logging_callback_manager.remove_callback_from_all_lists(first)


async def seconds(router, block):
    """Return the processor time for one request, with the logging that follows it."""
    async with block:
        start = time.process_time()
        for _ in range(REQUESTS):
            await router.acompletion("chat", MESSAGES)
            await asyncio.sleep(0)
        await asyncio.sleep(0.05)
        return (time.process_time() - start) / REQUESTS


@pytest.mark.parametrize("case", CASES)
def test_litellm(figures, case):
    from draftpick.integrations.litellm import Routing

    parameters = {"model": "openai/gpt-4o-mini", "api_key": "unused", "mock_response": "Done", **CASES[case]}
    router = litellm.Router(
        [
            {"model_name": "chat", "model_info": {"id": f"d{n}"}, "litellm_params": parameters}
            for n in range(200)
        ]
    )
    selector = Selector()

    ways = {
        "the Router alone": nullcontext,
        "any filter": any_filter,
        "routed": lambda: Routing(router, selector),
    }

    async def take_turns():
        return [[await seconds(router, way()) for way in ways.values()] for _ in range(ROUNDS)]

    gc.freeze()  # A full collection of LiteLLM's objects would outweigh a round.
    for way, times in zip(ways, zip(*asyncio.run(take_turns()), strict=True), strict=True):
        figures[f"{way}, {case}"] = statistics.median(times)
    gc.unfreeze()
    assert selector.history().num_rows == ROUNDS * REQUESTS


@pytest.mark.parametrize("size", [4, 200])
def test_langgraph(measure, size):
    from langgraph.graph import START, StateGraph
    from langgraph.types import Command

    from draftpick.integrations.langgraph import Assignment, add_supervisor

    class State(TypedDict):
        task: str
        pick: Assignment

    names, selector = [f"agent{number}" for number in range(size)], Selector()
    plain, supervised = StateGraph(State), StateGraph(State)
    for name in names:
        plain.add_node(name, lambda state: None)
        supervised.add_node(name, lambda state: None)
    plain.add_node("supervisor", lambda state: Command(goto=names[0]), destinations=tuple(names))
    add_supervisor(supervised, selector, names)

    def running(name, builder):
        graph = builder.add_edge(START, "supervisor").compile()
        return repeated(name, lambda: graph.invoke({"task": MESSAGES[0]["content"]}), REQUESTS)

    measure(
        running(f"supervised, {size}", supervised), running(f"a node that takes the first of {size}", plain)
    )
    assert selector.history().num_rows >= ROUNDS * REQUESTS


def test_mcp(measure):
    """The SDK's client calls the server in the same process."""
    from mcp import Client

    from draftpick.integrations.mcp import build_server

    server = build_server(selector := Selector([f"agent{number}" for number in range(100)]))
    task = {"description": MESSAGES[0]["content"]}

    @server.tool()
    async def empty(description: str) -> str:
        return ""

    async def cycle(client):
        pick = await client.call_tool("select", task)
        await client.call_tool("record", {"pick_id": pick.structured_content["id"], "success": True})

    async def nothing(client):
        await client.call_tool("empty", task)
        await client.call_tool("empty", task)

    def calling(name, calls):
        async def run():
            async with Client(server) as client:
                for _ in range(100):
                    await calls(client)

        return Work(name, lambda: asyncio.run(run()), 200)

    measure(calling("MCP call", cycle), calling("an empty tool", nothing))
    assert selector.history().num_rows >= ROUNDS * 100
