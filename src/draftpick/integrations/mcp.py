"""A selector as an MCP server, for agents in any language."""

import threading
import time
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Literal

from draftpick import __version__
from draftpick.errors import DraftpickError, InvalidValue
from draftpick.explanation import passed_over
from draftpick.selector import Selector

try:
    from anyio import CapacityLimiter, to_thread
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f'{error}: pip install "draftpick[mcp]"', name=error.name) from error

MOST_TIMED_PICKS = 100_000

_INSTRUCTIONS = (
    "Before you hand a task to an agent, call select to learn which agent should get it. When the task "
    "ends, call record with the pick's id, whether it went well or not; if it never ran, call cancel. "
    "If the agent gave no answer to judge, as in an outage, give record the error. "
    "A pick that gets neither counts against its agent."
)


def build_server(selector: Selector) -> MCPServer:
    """Return a server with the tools select, record, cancel, stats, health and report. `run()` serves it."""
    server = MCPServer("draftpick", version=__version__, instructions=_INSTRUCTIONS, log_level=None)
    tools = _Tools(selector)
    changes = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    server.tool(annotations=changes)(_explaining(tools.select))
    for committing in (tools.record, tools.cancel):
        server.tool(annotations=changes)(_in_own_thread(_explaining(committing)))
    for reading in (tools.stats, tools.health):
        server.tool(annotations=reads)(_explaining(reading))
    server.tool(annotations=reads, structured_output=False)(_explaining(tools.report))
    return server


def _explaining(tool: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a tool so that our errors become ToolErrors, the only kind whose message the client is told."""

    @wraps(tool)
    def call(**arguments: Any) -> Any:
        try:
            return tool(**arguments)
        except DraftpickError as error:
            raise ToolError(str(error)) from error

    return call


def _in_own_thread(tool: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a tool that waits for the store, so that an outage can't use up the threads that others share."""

    @wraps(tool)
    async def call(**arguments: Any) -> Any:
        return await to_thread.run_sync(partial(tool, **arguments), limiter=CapacityLimiter(1))

    return call


def _check_limit(limit: int) -> None:
    if limit < 0:
        raise InvalidValue(f"limit must be at least 0, not {limit}")


class _Tools:
    """The server's tools. Each runs in a thread, and the model is shown its docstring."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._started: dict[str, float] = {}  # by pick id, oldest first
        self._lock = threading.Lock()

    def select(
        self,
        description: str | None = None,
        task_type: str | None = None,
        agents: list[str] | None = None,
        exclude: list[str] | None = None,
        explain: bool = False,
    ) -> dict[str, Any]:
        """Picks the agent for a task. Give the task's description, or its task_type.

        agents replaces the candidates, exclude takes some out, and explain adds every candidate's
        score, and who was out. Give the task to selected_agent, and keep id for record or cancel.
        """
        if description is None and task_type is None:
            raise InvalidValue("give the task's description, or its task_type")
        health = self._selector.view.health() if explain else []
        pick = self._selector.select(
            description, task_type=task_type, agents=agents, exclude=exclude, explain=explain
        )
        with self._lock:
            self._started[pick.id] = time.perf_counter()
            if len(self._started) > MOST_TIMED_PICKS:
                del self._started[next(iter(self._started))]
        if not explain:
            return pick.to_dict()
        out = passed_over(self._selector, pick, health, agents)
        return pick.to_dict() | {
            "out": [{"agent": row.agent, "state": row.state, "reason": row.reason} for row in out]
        }

    def record(
        self,
        pick_id: str,
        success: bool | None = None,
        duration: float | None = None,
        quality: float | None = None,
        cost: float | None = None,
        error: Literal["unavailable", "timeout", "rate_limit", "bad_request"] | None = None,
        retry_after: float | None = None,
    ) -> dict[str, bool]:
        """Records how a task ended. recorded is false if the pick was settled before.

        Give success if the agent answered. If there was no answer to judge, give error instead:
        unavailable for a 5xx, no connection, a bad key or a spent quota; timeout; rate_limit for a 429; or
        bad_request if the request was refused as invalid. retry_after then pauses the agent, in seconds.
        duration is in seconds, and by default is the time since select. quality runs from 0 to 1.
        Leave out what you don't know.
        """
        if success is None and error is None:
            raise InvalidValue("give success, or the error if there was no answer to judge")
        if duration is None and (started := self._started.get(pick_id)) is not None:
            duration = time.perf_counter() - started
        recorded = self._selector.record(
            pick_id,
            success,
            duration=duration,
            quality=quality,
            cost=cost,
            error=error,
            retry_after=retry_after,
        )
        self._stop_timing(pick_id)
        return {"recorded": recorded}

    def cancel(self, pick_id: str) -> dict[str, bool]:
        """Withdraws a pick whose task never ran, with no effect on its agent's record."""
        cancelled = self._selector.cancel(pick_id)
        self._stop_timing(pick_id)
        return {"cancelled": cancelled}

    def stats(
        self, agent: str | None = None, task_type: str | None = None, limit: int = 200
    ) -> dict[str, Any]:
        """Each agent's record in each task type, most attempts first. total counts the rows before limit."""
        _check_limit(limit)
        import pyarrow.compute as pc

        table = self._selector.stats()
        for column, wanted in (("agent_name", agent), ("task_type", task_type)):
            if wanted is not None:
                table = table.filter(pc.field(column) == wanted)
        rows = table.sort_by([("attempts", "descending")]).slice(0, min(limit, len(table))).to_pylist()
        return {"agent_stats": rows, "total": len(table)}

    def health(self, limit: int = 200) -> dict[str, Any]:
        """Each agent's state, why, and when it is next tried; the healthy last. total counts them all."""
        _check_limit(limit)
        rows = sorted(self._selector.health().to_pylist(), key=lambda row: row["state"] == "healthy")
        return {"agents": rows[:limit], "total": len(rows)}

    def report(self, format: Literal["md", "json"] = "md") -> str:
        """The performance report: who is best at what, whether the routing helps, and what to change."""
        from draftpick.report import build

        report = build(self._selector)
        return report.to_json() if format == "json" else report.to_markdown()

    def _stop_timing(self, pick_id: str) -> None:
        with self._lock:
            self._started.pop(pick_id, None)
