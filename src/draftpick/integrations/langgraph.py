"""A supervisor node for LangGraph, which hands each task to one of a graph's agent nodes."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypedDict

from draftpick._base import checks
from draftpick._base.failures import Failure, failure_of
from draftpick._base.records import Outcome
from draftpick._core.engine import Pick
from draftpick.config import GENERAL
from draftpick.errors import (
    BudgetExhausted,
    DraftpickError,
    InvalidValue,
    NoAgentAvailable,
    StoreError,
    did_you_mean,
)
from draftpick.integrations import common
from draftpick.integrations.common import UNUSED, Judge, logger
from draftpick.selector import Selector
from draftpick.selector.aio import in_thread
from draftpick.selector.attempt import Attempt
from draftpick.selector.judging import Question, without_message

try:
    from langchain_core.messages import HumanMessage, ToolMessage, convert_to_messages
    from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
    from langgraph.errors import GraphBubbleUp, ParentCommand
    from langgraph.graph import StateGraph
    from langgraph.types import Command
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f'{error}: pip install "draftpick[langgraph]"', name=error.name) from error

HANDOVER_SECONDS = 60.0  # A pick whose agent has not started by then is withdrawn.

# LangGraph's timeout reaches a node as a cancellation, and its clock starts a little before ours.
_SHARE_OF_TIMEOUT = 0.9
_KEPT_FAILURES = 10_000


class Assignment(TypedDict):
    """The supervisor's latest pick, as plain values that any checkpointer can keep."""

    id: str | None
    agent: str
    task_type: str


def add_supervisor(
    graph: StateGraph[Any, Any, Any, Any],
    selector: Selector,
    agents: Iterable[str],
    *,
    task: Callable[[Any], str] | None = None,
    task_type: str | Callable[[Any], str] | None = None,
    judge: Judge | None = None,
    cost: Callable[[Any, Any], float | None] | None = None,
    name: str = "supervisor",
    key: str = "pick",
) -> None:
    """Add a node that hands each task to one of a graph's agent nodes, and record each run of those.

    Args:
        graph, selector, agents: A graph that is not yet compiled, who picks, and the agent nodes' names.
        task: Gives the text to classify, from the state. By default its `task` or last human message.
        task_type: A type, or a function of the state that gives one, which spares classifying.
        judge: `judge(state, update)` gives True, False, a quality from 0 to 1, or None to withdraw the pick.
        cost: `cost(state, update)` gives what a run spent.
        name, key: The new node's name, and its field in the state, which needs `pick: Assignment`.

    Raises:
        InvalidValue: An argument is wrong, a node or the field is missing, or an agent has a supervisor.
    """
    names = list(dict.fromkeys(checks.agent_names(agents)))
    common.check_function(judge, "judge")
    common.check_function(cost, "cost")
    if task is not None and not callable(task):
        raise InvalidValue(f"task must be a function of the state, not {checks.shown(task)}")
    if task_type is not None and not callable(task_type):
        checks.name(task_type, "task type")
    _check_graph(graph, names, name, key)

    selector.add_agents(common.newcomers(selector, names))
    nodes: dict[str, Any] = {agent: graph.nodes[agent] for agent in names}
    supervisor = _Supervisor(selector, nodes, task, task_type, judge, cost, key)
    graph.add_node(
        name,
        RunnableLambda(supervisor.route, supervisor.aroute),  # A default timeout needs an async node.
        input_schema=graph.state_schema,
        destinations=tuple(names),
        cache_policy=False,  # None would take the graph's default, and replay a pick for ever.
    )
    for agent, spec in nodes.items():
        spec.runnable = supervisor.supervised(agent, spec.runnable)


def _check_graph(graph: StateGraph[Any, Any, Any, Any], agents: list[str], name: str, key: str) -> None:
    if not agents:
        raise InvalidValue("a supervisor needs at least one agent")
    if name in graph.nodes:
        raise InvalidValue(f"the graph has a node {name!r} already; give the supervisor another name")
    if key not in graph.schemas[graph.state_schema]:
        raise InvalidValue(f"the graph's state needs the field `{key}: Assignment`")
    for agent in agents:
        if agent not in graph.nodes:
            raise InvalidValue(f"the graph has no node {agent!r}{did_you_mean(agent, graph.nodes)}")
        node = graph.nodes[agent]
        if isinstance(node.runnable, _Supervised):
            raise InvalidValue(f"the node {agent!r} has a supervisor already")
        if key not in graph.schemas[node.input_schema]:
            raise InvalidValue(f"the input of the node {agent!r} needs the field `{key}: Assignment`")


class _Supervised(RunnableLambda[Any, Any]):  # type: ignore[misc]
    """An agent's node, with its outcomes recorded."""


@dataclass
class _Supervisor:
    selector: Selector
    nodes: dict[str, Any]  # Read them late: compiling gives them the graph's default timeout and cache.
    task: Callable[[Any], str] | None
    task_type: str | Callable[[Any], str] | None
    judge: Judge | None
    cost: Callable[[Any, Any], float | None] | None
    key: str
    unclaimed: dict[str, Pick] = field(default_factory=dict)  # by id, oldest first
    failed: dict[str, tuple[str, str, int | None]] = field(default_factory=dict)  # see `note_failure`
    lock: threading.Lock = field(default_factory=threading.Lock)

    def route(self, state: Any) -> Command[str]:
        self.withdraw_unclaimed()
        assignment = self.assign(state)
        return Command(goto=assignment["agent"], update={self.key: assignment})

    async def aroute(self, state: Any) -> Command[str]:
        return await in_thread(partial(self.route, state), "picking")

    def assign(self, state: Any) -> Assignment:
        selector, agents = self.selector, common.in_pool(self.selector, list(self.nodes))
        task_type, last = self.type_of(state), _field(state, self.key)
        text = common.description(self.texts(state)) if common.reads_text(selector) else None
        follows = last["id"] if last and _is_in_tool_loop(state) else None
        try:
            retry = self.retry(state, task_type, agents, needs_text=True)
            pick = retry or selector.select(text, task_type=task_type, agents=agents, follows=follows)
        except StoreError as error:
            if selector.config.daily_budget is not None:  # Nothing would count the cost.
                raise
            logger.warning("a pick was not recorded: %s", error)
            pick = selector.preview(text, task_type=task_type, agents=agents)
            return Assignment(id=None, agent=pick.agent, task_type=task_type)
        except NoAgentAvailable as error:
            if isinstance(error, BudgetExhausted) or not (left := common.backing_off(selector, agents)):
                raise
            common.check_budget(selector)
            return Assignment(id=None, agent=left[0], task_type=task_type)
        if self.nodes[pick.agent].cache_policy:  # An id would spoil the cache's key, and a hit runs nothing.
            common.withdraw(selector, pick)
            return Assignment(id=None, agent=pick.agent, task_type=pick.task_type)
        return self.hand_over(pick)

    def hand_over(self, pick: Pick) -> Assignment:
        with self.lock:
            self.unclaimed[pick.id] = pick
        return Assignment(id=pick.id, agent=pick.agent, task_type=pick.task_type)

    def note_failure(self, state: Any, assignment: Assignment) -> None:
        """Remember a failed pick and its task, under the id that the state will have if it is run again."""
        if assignment["id"] and (last := _field(state, self.key)) and last["id"]:
            failure = assignment["id"], assignment["task_type"], self.digest(state)
            with self.lock:
                self.failed[last["id"]] = failure
                if len(self.failed) > _KEPT_FAILURES:
                    del self.failed[next(iter(self.failed))]

    def retry(self, state: Any, task_type: str, agents: list[str], needs_text: bool = False) -> Pick | None:
        """Return the next attempt, if this task has just failed. As a new task it would add to the budget."""
        last = _field(state, self.key)
        with self.lock:
            failure = self.failed.pop(last["id"], None) if last else None
        if not failure or failure[1:] != (task_type, self.digest(state)) or (needs_text and not failure[2]):
            return None
        with suppress(DraftpickError):
            return self.selector.escalate(failure[0], agents=agents, force=True)
        return None

    def digest(self, state: Any) -> int | None:
        """Return a number that tells one task from the next, or None if the state has no text."""
        with suppress(Exception):  # as in `unpicked`
            return hash(tuple(texts)) if any(texts := self.texts(state)) else None
        return None

    def type_of(self, state: Any) -> str:
        if self.task_type is not None:
            return self.task_type(state) if callable(self.task_type) else self.task_type
        return common.first_type(map(self.selector.classify, self.texts(state)))

    def texts(self, state: Any) -> list[str]:
        text = _field(state, "task") if self.task is None else self.task(state)
        if text is None and self.task is None:
            if _field(state, "messages") is None and self.task_type is None:
                raise InvalidValue(
                    "the state has neither `task` nor `messages`; give the supervisor task= or task_type="
                )
            return common.texts_to_try(
                each.text for each in _messages(state) if isinstance(each, HumanMessage)
            )
        if not isinstance(text, str):
            raise InvalidValue(f"a task's description must be text, not {type(text).__name__}")
        return common.texts_to_try([text])

    def withdraw_unclaimed(self) -> None:
        """Withdraw overdue picks. A graph can stop between the two nodes, which is not the agent's fault."""
        deadline = self.selector.view.now() - HANDOVER_SECONDS
        overdue = []
        with self.lock:
            while (oldest := next(iter(self.unclaimed.values()), None)) and oldest.timestamp < deadline:
                overdue.append(self.unclaimed.pop(oldest.id))
        for pick in overdue:
            common.withdraw(self.selector, pick)

    def assigned(self, agent: str, state: Any) -> Assignment | None:
        """Return the state's assignment, if this supervisor has just given it to this agent."""
        last: Assignment | None = _field(state, self.key)
        return last if last and last["agent"] == agent and last["id"] in self.unclaimed else None

    def unpicked(self, agent: str, state: Any) -> Assignment:
        """Describe any other run. The state's pick may be another process's, or that of an earlier task."""
        last: Assignment | None = _field(state, self.key)
        if not last or last["agent"] != agent:
            last = Assignment(id=None, agent=agent, task_type=GENERAL)
        with suppress(Exception):  # The node's input may be a `Send`'s, or too small a part of the state.
            last = {**last, "task_type": self.type_of(state)}
        pick = self.retry(state, last["task_type"], [agent])
        return self.hand_over(pick) if pick else last

    def supervised(self, agent: str, node: Runnable[Any, Any]) -> _Supervised:
        """Wrap a node so that each run is one outcome, whether or not its pick is still open."""

        def run(state: Any, config: RunnableConfig) -> Any:
            with self.attempt(self.assigned(agent, state) or self.unpicked(agent, state), state) as attempt:
                try:
                    result = node.invoke(state, config)
                except BaseException as error:
                    attempt.finish(*self.ending_of_error(attempt, state, error, agent))
                    raise
                attempt.finish(*self.ending_of_result(attempt.elapsed(), state, result))
            return result

        async def run_async(state: Any, config: RunnableConfig) -> Any:
            assignment = self.assigned(agent, state) or await in_thread(
                partial(self.unpicked, agent, state), "picking"
            )
            with self.attempt(assignment, state) as attempt:
                try:
                    result = await node.ainvoke(state, config)
                except BaseException as error:
                    await attempt.afinish(*self.ending_of_error(attempt, state, error, agent))
                    raise
                await attempt.afinish(*self.ending_of_result(attempt.elapsed(), state, result))
            return result

        supervised = _Supervised(run, run_async, name="draftpick")
        function = getattr(node, "func", None)
        for name in ("__module__", "__qualname__"):  # By these, a shared cache tells graphs' nodes apart.
            setattr(supervised, name, getattr(function, name, None))
        return supervised

    @contextmanager
    def attempt(self, assignment: Assignment, state: Any) -> Iterator[Attempt]:
        with self.lock:
            pick = self.unclaimed.pop(assignment["id"] or "", None)
        pair = assignment["agent"], assignment["task_type"]
        attempt = Attempt(self.selector, pick or assignment["id"], pair=pair)
        try:
            yield attempt
        finally:
            if attempt.has_failed:
                self.note_failure(state, assignment)

    def ending_of_result(self, duration: float, state: Any, result: Any) -> tuple[Outcome, Question | None]:
        update, cost = result.update if isinstance(result, Command) else result, None
        if self.cost is not None:
            try:
                _, _, cost = checks.measures(None, None, self.cost(state, update))
            except Exception as error:
                logger.warning("the cost is unknown: %s", without_message(error))
        return Outcome(True, duration, cost=cost), common.question(self.judge, state, update)

    def ending_of_error(
        self, attempt: Attempt, state: Any, error: BaseException, agent: str
    ) -> tuple[Outcome, Question | None]:
        duration = attempt.elapsed()
        if isinstance(error, ParentCommand):
            return self.ending_of_result(duration, state, error.args[0])
        if isinstance(error, GraphBubbleUp):
            return UNUSED, None
        if isinstance(error, asyncio.CancelledError):
            if not _is_being_cancelled():  # LangGraph too takes that for the node's own fault.
                return Outcome(False, duration), None
            policy = self.nodes[agent].timeout
            limits = (policy.run_timeout, policy.idle_timeout) if policy else ()
            if attempt.is_overdue() or any(
                limit and duration >= limit * _SHARE_OF_TIMEOUT for limit in limits
            ):
                return Outcome(False, duration, error="timeout"), None
        if not isinstance(error, Exception):
            return Outcome(), None
        failure = failure_of(error) or Failure()
        return Outcome(False, duration, None, None, *failure), None


def _field(state: Any, name: str) -> Any:
    return state.get(name) if isinstance(state, Mapping) else getattr(state, name, None)


def _messages(state: Any) -> Iterator[Any]:
    """Yield the state's messages, latest first."""
    yield from reversed(convert_to_messages(_field(state, "messages") or ()))


def _is_in_tool_loop(state: Any) -> bool:
    with suppress(NotImplementedError, TypeError, ValueError):  # The field may hold something else.
        return isinstance(next(_messages(state), None), ToolMessage)
    return False


def _is_being_cancelled() -> bool:
    with suppress(RuntimeError):  # A synchronous node has no loop.
        return bool((task := asyncio.current_task()) and task.cancelling())
    return False
