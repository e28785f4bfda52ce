import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from draftpick import Selector
from draftpick.integrations import mcp
from tests.integrations.support import rows, tally
from tests.store.server import Server

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def command(store, *options):
    arguments = ["-m", "draftpick", "mcp", "--store", str(store), *options]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    # The child needs a real file, which sys.stderr is not under `--capture=sys`.
    async with Client(stdio_client(server, errlog=sys.__stderr__)) as client:
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content or result.content[0].text


@pytest.mark.slow
async def test_the_command_serves_the_whole_loop_and_a_pick_outlives_it(tmp_path):
    async with command(tmp_path, "--agents", "poor,fine") as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["select", "record", "cancel", "stats", "health", "report"]
        assert [tool.name for tool in tools if tool.annotations.read_only_hint] == [
            "stats",
            "health",
            "report",
        ]
        for _ in range(40):
            pick = await call(client, "select", description="Add unit tests")
            outcome = {"success": pick["selected_agent"] == "fine", "cost": 0.5}
            assert await call(client, "record", pick_id=pick["id"], **outcome) == {"recorded": True}
        assert await call(client, "record", pick_id=pick["id"], success=True) == {"recorded": False}

        fine, poor = (await call(client, "stats"))["agent_stats"]
        assert (fine["agent_name"], fine["task_type"], fine["average_cost"]) == ("fine", "testing", 0.5)
        assert fine["successes"] == 40 - poor["failures"] >= 32
        assert fine["average_completion_time"] > 0
        assert "fine" in await call(client, "report")
        assert json.loads(await call(client, "report", format="json"))["overall"]["attempts"] == 40
        late = await call(client, "select", task_type="testing", agents=["fine"])

    async with command(tmp_path) as client:
        assert await call(client, "record", pick_id=late["id"], success=False) == {"recorded": True}
    with Selector.open(tmp_path) as selector:
        assert tally(selector) == {"fine": (fine["successes"], 1), "poor": (0, poor["failures"])}
    files = filter(Path.is_file, tmp_path.rglob("*"))
    assert [path.name for path in files if b"unit tests" in path.read_bytes()] == []


async def test_errors_take_an_agent_out_and_health_says_so():
    selector = Selector(["fine", "broken", "limited"])
    async with Client(mcp.build_server(selector)) as client:
        for agent, ending in [
            *[("broken", {"error": "unavailable"})] * 3,
            ("limited", {"success": False, "error": "rate_limit", "retry_after": 600}),
        ]:
            pick = await call(client, "select", task_type="t", agents=[agent])
            assert await call(client, "record", pick_id=pick["id"], **ending) == {"recorded": True}
        health = await call(client, "health", limit=2)
        pick = await call(client, "select", task_type="t", explain=True)
        refused = await client.call_tool("record", {"pick_id": pick["id"]})
    out = [("broken", "down", "errors in a row"), ("limited", "paused", "rate limited")]
    for listed in (health["agents"], pick["out"]):
        assert [(row["agent"], row["state"], row["reason"]) for row in listed] == out
    assert (health["total"], pick["selected_agent"]) == (3, "fine")
    assert datetime.fromisoformat(health["agents"][1]["next_try"]).timestamp() == pytest.approx(
        selector.paused["limited"], abs=0.01
    )
    assert "give success, or the error" in refused.content[0].text


async def test_records_that_wait_for_the_store_hold_up_no_other_tool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(tmp_path) as server, Selector.open(server.url, ["a"]) as selector:
        replica = selector._connection.replica
        async with Client(mcp.build_server(selector)) as client:
            picks = selector.select_many(["work"] * 50)  # more than the threads that the SDK shares
            with replica.lock:
                waiting = asyncio.gather(*(call(client, "record", pick_id=p.id, success=True) for p in picks))
                async with asyncio.timeout(30):
                    while len(replica.queue.waiting) < len(picks):
                        await asyncio.sleep(0.005)
                    assert (await call(client, "select", task_type="work"))["selected_agent"] == "a"
            assert await waiting == [{"recorded": True}] * len(picks)


async def test_concurrent_picks_are_spread_and_can_be_cancelled():
    selector = Selector(["a", "b", "c"])
    async with Client(mcp.build_server(selector)) as client:
        options = {"task_type": "chat", "exclude": ["c"], "explain": True}
        picks = await asyncio.gather(*(call(client, "select", **options) for _ in range(16)))
        assert sorted(pick["selected_agent"] for pick in picks) == ["a"] * 8 + ["b"] * 8
        assert sorted(picks[0]["available_agents"]) == ["a", "b"]
        for pick in picks:
            assert await call(client, "cancel", pick_id=pick["id"]) == {"cancelled": True}
    assert tally(selector) == {}


async def test_stats_can_be_narrowed():
    selector = Selector(["a", "b"])
    async with Client(mcp.build_server(selector)) as client:
        assert await call(client, "stats", agent="a") == {"agent_stats": [], "total": 0}
        for agent, task_type in ["ax", "ay", "ay", "by"]:
            selector.observe(agent, task_type, True)
        stats = await call(client, "stats", agent="a", limit=1)
        assert ([row["task_type"] for row in stats["agent_stats"]], stats["total"]) == (["y"], 2)
        assert (await call(client, "stats", task_type="x"))["total"] == 1


async def test_a_given_duration_wins_and_only_recent_picks_are_timed(monkeypatch):
    monkeypatch.setattr(mcp, "MOST_TIMED_PICKS", 1)
    selector = Selector(["old", "new"])
    async with Client(mcp.build_server(selector)) as client:
        old, new = [await call(client, "select", task_type="chat") for _ in range(2)]
        await call(client, "record", pick_id=old["id"], success=True)
        await call(client, "record", pick_id=new["id"], success=True, duration=41)
    durations = {agent: row["average_completion_time"] for agent, row in rows(selector).items()}
    assert durations == {"old": None, "new": 41}


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("select", {}, "give the task's description, or its task_type"),
        ("select", {"task_type": "chat", "agents": ["codr"]}, "did you mean 'coder'"),
        ("select", {"task_type": "chat", "exclude": ["coder"]}, "1 excluded"),
        ("record", {"pick_id": "p1", "success": True}, "is not a pick's id"),
        ("record", {"pick_id": "p1", "success": True, "quality": 2}, "quality must be a number from 0 to 1"),
        ("record", {"pick_id": "p1", "success": "perhaps"}, "success"),
        ("stats", {"limit": -1}, "limit must be at least 0"),
        ("report", {"format": "pdf"}, "'md' or 'json'"),
    ],
)
async def test_a_mistake_is_explained_to_the_model(tool, arguments, message):
    selector = Selector(["coder"])
    async with Client(mcp.build_server(selector)) as client:
        result = await client.call_tool(tool, arguments)
    assert result.is_error
    assert message in result.content[0].text
    assert tally(selector) == {}
