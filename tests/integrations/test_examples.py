import asyncio
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest

from draftpick import Selector
from tests.integrations.provider import Provider

EXAMPLES = Path(__file__).parents[2] / "examples"
RECIPES = (EXAMPLES.parent / "docs/recipes.md").read_text(encoding="utf-8")
CODING_AGENTS = (EXAMPLES.parent / "docs/coding-agents.md").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "package", "tasks"),
    [
        ("asyncio_workers", "asyncio", 400),
        ("langgraph_supervisor", "langgraph", 60),
        ("litellm_router", "litellm", 60),
        ("mcp_client", "mcp", 60),
    ],
)
def test_an_example_records_every_task_and_learns(name, package, tasks, tmp_path):
    if find_spec(package) is None:
        pytest.skip(f"needs {package}")
    done = subprocess.run(
        [sys.executable, EXAMPLES / f"{name}.py"], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    counts = {agent: int(count) for agent, count in re.findall(r"(\w+): (\d+) tasks", done.stdout)}
    assert counts["careful"] + counts["careless"] == tasks
    assert counts["careful"] > 2 * counts["careless"]
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def check_recipe(recipe, ask, go_down):
    """The recipe learns, and takes a provider's error for an outage."""
    selector = recipe["selector"]
    answers = [ask() for _ in range(60)]
    assert answers.count("4") > 45
    assert sum(selector.stats()["successes"].to_pylist()) == answers.count("4")
    for status, kind in [(400, "bad_request"), (503, "unavailable"), (429, "rate_limit")]:
        with pytest.raises(go_down(status)):
            ask()
        assert selector.history()["error"].to_pylist()[-1] == kind


def client_of(provider, status):
    from openai import AsyncOpenAI

    url = f"http://127.0.0.1:{provider.server_port}/{status}"
    return AsyncOpenAI(base_url=url, api_key="unused", max_retries=0)


@pytest.mark.slow
def test_the_pydantic_ai_recipe(provider):
    from pydantic_ai.exceptions import ModelHTTPError
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    recipe = runpy.run_path(str(EXAMPLES / "pydantic_ai_models.py"))

    def go_down(status):
        model = OpenAIChatModel("small", provider=OpenAIProvider(openai_client=client_of(provider, status)))
        recipe["MODELS"].update(careful=model, careless=model)
        return ModelHTTPError

    with (
        asyncio.Runner() as runner
    ):  # `run_sync` takes the thread's loop, which another test may have closed.
        runner.get_loop()
        check_recipe(recipe, lambda: recipe["ask"]("What is 2 + 2?", "4".__eq__), go_down)


@pytest.mark.slow
def test_the_openai_agents_recipe(provider):
    from agents import OpenAIChatCompletionsModel
    from openai import APIStatusError

    recipe = runpy.run_path(str(EXAMPLES / "openai_agents.py"))

    def go_down(status):
        for agent in recipe["AGENTS"].values():
            agent.model = OpenAIChatCompletionsModel("small", client_of(provider, status))
        return APIStatusError

    with asyncio.Runner() as runner:
        check_recipe(recipe, lambda: runner.run(recipe["ask"]("What is 2 + 2?", "4".__eq__)), go_down)


@pytest.mark.parametrize("name", ["pydantic_ai_models", "openai_agents"])
def test_the_manual_quotes_the_recipe(name):
    lines = {line.strip() for line in (EXAMPLES / f"{name}.py").read_text().splitlines()}
    blocks = re.findall(r"```py\n(.*?)```", RECIPES, re.DOTALL)
    assert any({line.strip() for line in block.splitlines()} <= lines for block in blocks)


@pytest.fixture
def hook(tmp_path):
    """Sends an event to the command that the manual's settings give for it, and returns its answer."""
    (tmp_path / ".claude/agents").mkdir(parents=True)
    (tmp_path / ".claude/agents/test-engineer.md").write_text("---\nname: Test Engineer\n---\n")
    settings = json.loads(re.search(r"```json\n(.*?)```", CODING_AGENTS, re.DOTALL)[1])["hooks"]

    def hook(name, passes=True, **fields):
        [entry] = settings[name]
        assert entry.get("matcher") == fields.get("tool_name")
        assert shlex.split(entry["hooks"][0]["command"])[2:] == ["pytest", "-q"]
        check = [sys.executable, "-Sc", f"print('noise'); raise SystemExit({int(not passes)})"]
        done = subprocess.run(
            [sys.executable, EXAMPLES / "claude_code_hook.py", *check],
            input=json.dumps({"hook_event_name": name, **fields}, ensure_ascii=False).encode(),
            env=os.environ | {"CLAUDE_PROJECT_DIR": str(tmp_path)},
            cwd=tmp_path / ".claude",
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "null")

    return hook


def call(number, agent="general-purpose"):
    arguments = {"description": "Tests", "prompt": "Add unit tests for café.py", "subagent_type": agent}
    return {"tool_name": "Agent", "tool_input": arguments, "tool_use_id": f"toolu_{number}"}


REWRITTEN = call(1, "test-engineer")["tool_input"]
ROUTED = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": REWRITTEN}}
DONE = {"tool_response": {"status": "completed"}}


def verdicts(project):
    """The recorded successes. Nothing may be left waiting."""
    selector = Selector.open(project / ".aiwg/agent-selection", read_only=True)
    assert selector.open_picks() == []
    assert not any((project / ".aiwg/agent-selection/claude-code").iterdir())
    assert set(selector.history()["agent"].to_pylist()) <= {"test-engineer"}
    return selector.history()["success"].to_pylist()


@pytest.mark.slow
def test_the_claude_code_hook(hook, tmp_path):
    # In the foreground a subagent stops before its call returns, and in the background after.
    assert hook("PreToolUse", **call(1)) == ROUTED
    assert hook("PreToolUse", **call(0, "Explore")) is None
    assert hook("SubagentStop", agent_id="a1", passes=False) is None
    assert hook("PostToolUse", **call(1), **DONE) is None
    for number, ending in ((2, "SubagentStop"), (3, "StopFailure")):
        hook("PreToolUse", **call(number))
        hook("PostToolUse", **call(number), tool_response={"status": "async_launched", "agentId": "a"})
        hook(ending, agent_id="a", passes=False)
    hook("PreToolUse", **call(4))
    hook("PostToolUseFailure", **call(4), error="Interrupted", is_interrupt=True)
    assert verdicts(tmp_path) == [True, False]


@pytest.mark.slow
def test_the_hook_blames_no_subagent_for_the_work_of_another(hook, tmp_path):
    for other, order in (("general-purpose", (1, 2)), ("reviewer", (2, 1))):
        assert hook("PreToolUse", **call(1)) == ROUTED
        assert hook("PreToolUse", **call(2, other)) == (None if other == "reviewer" else ROUTED)
        for number in order:
            hook("PostToolUse", **call(number), **DONE, passes=False)
    hook("PreToolUse", **call("denied"))
    os.utime(tmp_path / ".aiwg/agent-selection/claude-code/toolu_denied", (0, 0))
    assert hook("PreToolUse", **call(3), passes=False) == ROUTED
    hook("PostToolUse", **call(3), **DONE, passes=False)
    assert verdicts(tmp_path) == []
