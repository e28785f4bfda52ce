import asyncio
import operator
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated, TypedDict

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import NodeCancelledError, NodeTimeoutError
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import CachePolicy, Command, RetryPolicy, Send, interrupt

from draftpick import Config, Selector
from draftpick.errors import InvalidValue, NoAgentAvailable
from draftpick.integrations.langgraph import HANDOVER_SECONDS, Assignment, add_supervisor
from tests.clock import Clock
from tests.integrations.support import errors, rows, tally
from tests.store.server import Server

TASK = {"task": "Add unit tests for the secret parser"}
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    task: str
    answer: str
    pick: Assignment


def answering(answer):
    return lambda state: {"answer": answer}


def is_right(state, update):
    return update["answer"] == "right"


def asking(state):
    return {"answer": interrupt("what is the answer?")}


async def hanging(state):
    await asyncio.Event().wait()


def build(selector, agents, state=State, node=None, **options):
    graph = StateGraph(state)
    for name, agent in agents.items():
        graph.add_node(name, agent, **node or {})
    add_supervisor(graph, selector, list(agents), **options)
    return graph.add_edge(START, "supervisor")


@pytest.fixture
def selector():
    return Selector()


@pytest.fixture(params=["sync", "async"])
def run(request):
    if request.param == "sync":
        return lambda graph, *arguments: graph.invoke(*arguments)
    return lambda graph, *arguments: asyncio.run(graph.ainvoke(*arguments))


def test_tasks_move_to_the_agent_that_the_judge_prefers(selector, run):
    agents = {"poor": answering("wrong"), "fine": answering("right")}
    graph = build(selector, agents, judge=is_right, cost=lambda state, update: 0.25).compile()
    served = Counter(run(graph, TASK)["pick"]["agent"] for _ in range(40))
    assert served["fine"] >= 32
    assert tally(selector) == {"poor": (0, served["poor"]), "fine": (served["fine"], 0)}
    row = rows(selector)["fine"]
    assert (row["task_type"], row["average_cost"]) == ("testing", 0.25)
    assert row["average_completion_time"] > 0


def test_concurrent_runs_of_async_agents_are_spread(selector):
    async def main():
        everyone = asyncio.Barrier(32)

        async def agent(state):
            await everyone.wait()

        graph = build(selector, {"a": agent, "b": agent}).compile()
        await asyncio.gather(*(graph.ainvoke(TASK) for _ in range(32)))

    asyncio.run(main())
    assert tally(selector) == {"a": (16, 0), "b": (16, 0)}


def test_each_try_of_a_retried_node_is_an_outcome(selector, run):
    errors = [ConnectionError(), ConnectionError()]

    def flaky(state):
        if errors:
            raise errors.pop()

    retry = RetryPolicy(initial_interval=0, jitter=False)
    run(build(selector, {"flaky": flaky}, node={"retry_policy": retry}).compile(), TASK)
    assert tally(selector) == {"flaky": (1, 2)}


@pytest.mark.parametrize("how", ["policy", "supervisor", "edge"])
def test_reruns_after_a_failure_are_one_task_to_the_budget(run, how):
    answers = []

    def agent(state):
        if (answer := answers.pop(0)) == "wrong" and how == "policy":
            raise ConnectionError
        return {"answer": answer}

    selector = Selector(config=Config(budget_per_task=1), clock=Clock())
    node = {"retry_policy": RetryPolicy(initial_interval=0, jitter=False)}
    graph = build(selector, {"a": agent}, node=node, judge=is_right, cost=lambda state, update: 0.25)
    again = "a" if how == "edge" else "supervisor"
    graph = graph.add_conditional_edges("a", lambda state: END if is_right(0, state) else again).compile()
    for _ in range(2):
        answers += ["wrong", "wrong", "right"]
        run(graph, TASK)
    assert selector.history()["attempt"].to_pylist() == [1, 2, 3] * 2
    assert (selector.spending().tasks, selector.open_picks()) == (2, [])


def test_the_next_task_on_a_thread_is_no_retry_of_a_failed_one(selector, run):
    graph = build(selector, {"a": answering("wrong")}, judge=is_right).compile(InMemorySaver())
    for task in ("Add tests", "Add more tests"):
        run(graph, {"task": task}, THREAD)
    assert selector.history()["attempt"].to_pylist() == [1, 1]


@pytest.mark.parametrize("again", ["supervisor", "a"])
def test_nor_is_the_next_step_of_another_type(selector, run, again):
    def kind(state):
        return "review" if state.get("answer") else "draft"

    def agent(state):
        return {"answer": "right" if state.get("answer") else "wrong"}

    graph = build(selector, {"a": agent}, judge=is_right, task_type=kind)
    run(graph.add_conditional_edges("a", lambda state: END if is_right(0, state) else again).compile(), TASK)
    steps = selector.history().select(["task_type", "attempt"]).to_pydict()
    assert steps == {"task_type": ["draft", "review"], "attempt": [1, 1]}


def test_a_callers_timeout_counts_once_the_run_is_overdue():
    async def agent(state):
        if selector.history().num_rows:
            clock.advance(10)
            deadline.reschedule(0)
            await hanging(state)

    async def main():
        await graph.ainvoke(TASK)
        async with deadline:
            await graph.ainvoke(TASK)

    selector, deadline = Selector(clock=(clock := Clock())), asyncio.Timeout(None)
    graph = build(selector, {"a": agent}).compile()
    with pytest.raises(TimeoutError):
        asyncio.run(main())
    assert errors(selector) == [None, "timeout"]


def test_an_error_is_a_failure_and_reaches_the_caller(selector, run):
    with pytest.raises(ZeroDivisionError):
        run(build(selector, {"broken": lambda state: 1 / 0}).compile(), TASK)
    assert tally(selector) == {"broken": (0, 1)}


def test_a_nodes_timeout_is_a_failure(selector):
    graph = build(selector, {"slow": hanging}, node={"timeout": 1}).compile()
    with pytest.raises(NodeTimeoutError):
        asyncio.run(graph.ainvoke(TASK))
    assert tally(selector) == {"slow": (0, 1)}
    assert errors(selector) == ["timeout"]


class Limited(Exception):
    status_code, response = 429, SimpleNamespace(headers={"retry-after": "40"})


@pytest.mark.parametrize(
    ("cause", "error"), [(ConnectionError(), "unavailable"), (Limited(), "rate_limit"), (KeyError(), None)]
)
def test_each_run_that_raises_has_its_kind_of_error(selector, cause, error):
    def agent(state):
        raise RuntimeError from cause

    twice = RetryPolicy(max_attempts=2, initial_interval=0, jitter=False, retry_on=RuntimeError)
    with pytest.raises(RuntimeError):
        build(selector, {"a": agent}, node={"retry_policy": twice}).compile().invoke(TASK)
    assert errors(selector) == [error] * 2
    assert list(selector.paused) == ["a"] * (error == "rate_limit")


@pytest.mark.parametrize("where", ["agent", "judge"])
def test_a_cancelled_run_is_withdrawn(selector, where):
    async def main():
        started = asyncio.Event()

        async def hang(state, update=None):
            started.set()
            await hanging(state)

        agent = hang if where == "agent" else answering("right")
        graph = build(selector, {"slow": agent}, judge=hang).compile()
        running = asyncio.create_task(graph.ainvoke(TASK))
        await started.wait()
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(main())
    assert tally(selector) == {}


@pytest.mark.parametrize("is_same_selector", [True, False])
def test_an_interrupt_costs_the_agent_nothing_and_the_resumed_run_counts(selector, run, is_same_selector):
    saver, agents = InMemorySaver(), {"asker": asking, "other": answering("wrong")}
    run(build(selector, agents).compile(saver), TASK, THREAD)
    assert tally(selector) == {}
    resumer = selector if is_same_selector else Selector()
    run(build(resumer, agents, judge=is_right).compile(saver), Command(resume="right"), THREAD)
    assert tally(resumer) == {"asker": (1, 0)}


def test_a_pick_that_no_agent_took_up_is_withdrawn(run):
    clock = Clock()
    selector = Selector(clock=clock)
    graph = build(selector, {"a": answering("right")}).compile(InMemorySaver(), interrupt_before=["a"])
    run(graph, TASK, THREAD)
    clock.advance(HANDOVER_SECONDS + 1)
    second = run(graph, TASK, {"configurable": {"thread_id": "2"}})["pick"]["id"]
    assert [pick.id for pick in selector.open_picks()] == [second]
    selector.cancel(second)
    clock.advance(days=20)
    run(graph, None, THREAD)
    assert tally(selector) == {"a": (1, 0)}


RESUME = """
import sys
from langgraph.checkpoint.sqlite import SqliteSaver
from tests.integrations.test_langgraph import THREAD, Selector, answering, build

with Selector.open(sys.argv[1]) as selector, SqliteSaver.from_conn_string(sys.argv[2]) as saver:
    build(selector, {"a": answering("right")}).compile(saver).invoke(None, THREAD)
"""


@pytest.mark.slow
def test_another_process_settles_the_pick_in_a_checkpoint(tmp_path, pytestconfig):
    store, checkpoints = tmp_path / "store", str(tmp_path / "checkpoints.sqlite")
    with Selector.open(store) as selector, SqliteSaver.from_conn_string(checkpoints) as saver:
        build(selector, {"a": answering("right")}).compile(saver, interrupt_before=["a"]).invoke(TASK, THREAD)
        assert len(selector.open_picks()) == 1
    subprocess.run([sys.executable, "-c", RESUME, store, checkpoints], check=True, cwd=pytestconfig.rootpath)
    with Selector.open(store) as selector:
        assert tally(selector) == {"a": (1, 0)}
    assert "secret" not in (store / "selection-log.jsonl").read_text()


def test_a_store_that_refuses_does_not_fail_the_run(tmp_path, run, caplog):
    selector = Selector.open(tmp_path)

    def closing(state):
        selector.close()
        return {"answer": "right"}

    graph = build(selector, {"a": closing}).compile()
    assert [run(graph, TASK)["answer"] for _ in range(2)] == ["right", "right"]
    assert tally(selector) == {}
    assert "is closed" in caplog.text


@pytest.mark.parametrize("flush_interval", [None, 0.05])
def test_an_outage_fails_no_run_and_loses_no_outcome(tmp_path, monkeypatch, flush_interval):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("draftpick.store.backends.valkey.PATIENCE", 0.1)
    with (
        Server(tmp_path, "--appendfsync", "always") as server,
        Selector.open(server.url, flush_interval=flush_interval) as selector,
    ):
        graph = build(selector, {"a": answering("right"), "b": answering("right")})
        graph = graph.add_edge("a", "b").compile()  # so that b runs without a pick
        selector.pause("b")
        selector.sync()
        server.kill()
        assert asyncio.run(graph.ainvoke(TASK))["answer"] == "right"
        server.start()
        graph.invoke(TASK)
        selector.sync()
        with Selector.open(server.url, read_only=True) as other:
            assert tally(other) == {"a": (2, 0), "b": (2, 0)}


def test_an_outcome_is_in_the_store_when_the_run_returns(tmp_path, monkeypatch, run):
    monkeypatch.setattr("draftpick.store.sync_thread.TICK", 1000)
    with Selector.open(tmp_path) as selector:
        run(build(selector, {"a": answering("right")}).compile(), TASK)
        assert tally(Selector.open(tmp_path, read_only=True)) == {"a": (1, 0)}


def test_a_loop_through_the_supervisor_picks_again(selector, run):
    graph = build(selector, {"poor": answering("wrong"), "fine": answering("right")}, judge=is_right)
    for agent in ("poor", "fine"):
        graph.add_conditional_edges(agent, lambda state: END if state["answer"] == "right" else "supervisor")
    run(graph.compile(), TASK)
    assert tally(selector) == {"poor": (0, 1), "fine": (1, 0)}


def test_a_handoff_between_agents_credits_both(selector, run):
    agents = {
        "first": lambda state: Command(goto="second", update={"answer": "right"}),
        "second": answering("no"),
    }
    run(build(selector, agents, judge=is_right).compile(), TASK)
    assert tally(selector) == {"first": (1, 0), "second": (0, 1)}


def test_an_agent_may_be_sent_an_input_that_holds_no_task(selector, run):
    graph = build(selector, {"first": lambda _: Command(goto=Send("second", 7)), "second": answering("7")})
    assert run(graph.compile(), TASK)["answer"] == "7"
    assert selector.history()["task_type"].to_pylist() == ["testing", "general"]


def test_a_later_task_that_skips_the_supervisor_has_its_own_type(selector, run):
    graph = StateGraph(State).add_node("only", answering("right"))
    add_supervisor(graph, selector, ["only"])
    graph.add_conditional_edges(START, lambda state: "only" if "pick" in state else "supervisor")
    graph = graph.compile(InMemorySaver())
    for task in (TASK, {"task": "Update the README"}):
        run(graph, task, THREAD)
    assert selector.history()["task_type"].to_pylist() == ["testing", "documentation"]


def test_a_subgraph_is_an_agent_and_may_command_its_parent(selector, run):
    inner = StateGraph(State).add_edge(START, "step")
    inner.add_node("step", lambda state: Command(graph=Command.PARENT, goto=END, update={"answer": "right"}))
    graph = build(selector, {"team": inner.compile()}, judge=is_right).compile()
    assert run(graph, TASK)["answer"] == "right"
    assert tally(selector) == {"team": (1, 0)}
    assert [name for name, _ in graph.get_subgraphs()] == ["team"]


def test_messages_are_classified_and_the_agent_keeps_its_config_and_stream(selector):
    class Chat(MessagesState):
        pick: Assignment

    def agent(state, config: RunnableConfig):
        model = FakeListChatModel(responses=[config["configurable"]["reply"]])
        return {"messages": [model.invoke(state["messages"])]}

    graph = build(selector, {"a": agent}, Chat).compile()
    messages = [("user", "Write the README"), ("ai", "Done"), ("user", TASK["task"])]
    chunks = graph.stream({"messages": messages}, {"configurable": {"reply": "ok"}}, stream_mode="messages")
    assert [chunk.content for chunk, _ in chunks if chunk.content] == ["o", "k"]
    assert rows(selector)["a"]["task_type"] == "testing"


def test_a_state_may_be_an_object_with_a_key_of_its_own(selector, run):
    @dataclass
    class Job:
        kind: str
        notes: Annotated[list, operator.add]
        chosen: Assignment | None = None

    agents = {"a": lambda job: {"notes": [job.chosen["agent"]]}}
    graph = build(selector, agents, Job, key="chosen", task_type=lambda job: job.kind).compile()
    assert run(graph, {"kind": "triage", "notes": []})["notes"] == ["a"]
    assert rows(selector)["a"]["task_type"] == "triage"


async def async_judge(state, update):
    return 0.25


@pytest.mark.parametrize(
    ("judge", "expected", "quality", "logged"),
    [
        (async_judge, {"a": (0, 1)}, 0.25, ""),
        (lambda state, update: 0.5, {"a": (1, 0)}, 0.5, ""),
        (lambda state, update: None, {}, None, ""),
        (lambda state, update: state["task"], {"a": (0, 1)}, None, "its str counts as a failure"),
        (lambda state, update: 7, {"a": (0, 1)}, None, "its int counts as a failure"),
        (lambda state, update: int(state["task"]), {"a": (0, 1)}, None, "the judge raised ValueError at"),
    ],
)
def test_verdicts(selector, run, caplog, judge, expected, quality, logged):
    assert run(build(selector, {"a": answering("right")}, judge=judge).compile(), TASK)["answer"] == "right"
    assert tally(selector) == expected
    assert rows(selector).get("a", {}).get("average_quality_score") == quality
    assert logged in caplog.text
    assert "secret" not in caplog.text


def test_a_bad_cost_does_not_lose_the_outcome(selector, caplog):
    build(selector, {"a": answering("right")}, cost=lambda state, update: -1).compile().invoke(TASK)
    assert tally(selector) == {"a": (1, 0)}
    assert "the cost is unknown" in caplog.text


def test_paused_and_removed_agents_are_passed_over(selector):
    graph = build(selector, {name: answering(name) for name in "abc"}).compile()
    selector.pause("a")
    selector.remove_agent("b")
    assert graph.invoke(TASK)["answer"] == "c"
    selector.pause("c")
    with pytest.raises(NoAgentAvailable):
        graph.invoke(TASK)


class Narrow(TypedDict):
    task: str


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        ([], {}, "at least one agent"),
        (["codr"], {}, "no node 'codr'; did you mean 'coder'"),
        (["narrow"], {}, "the input of the node 'narrow' needs the field `pick: Assignment`"),
        (["coder"], {"key": "chosen"}, "state needs the field `chosen: Assignment`"),
        (["coder"], {"name": "coder"}, "has a node 'coder' already"),
        (["coder"], {"judge": lambda update: True}, "judge must take two arguments"),
        (["coder"], {"cost": 0.1}, "cost must be a function"),
        (["coder"], {"task": "task"}, "task must be a function"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(selector, agents, options, message):
    graph = StateGraph(State).add_node("coder", asking).add_node("narrow", asking, input_schema=Narrow)
    with pytest.raises(InvalidValue, match=message):
        add_supervisor(graph, selector, agents, **options)
    assert (list(graph.nodes), selector.agents) == (["coder", "narrow"], ())


def test_an_agent_has_one_supervisor(selector):
    with pytest.raises(InvalidValue, match="has a supervisor already"):
        add_supervisor(build(selector, {"a": asking}), selector, ["a"], name="second")


def test_tasks_fan_out_to_a_subgraph_that_holds_the_supervisor(selector, run):
    team = build(selector, {"a": answering("right"), "b": answering("right")}).compile()
    graph = StateGraph(State).add_node("team", lambda state: team.invoke(state) and None)
    graph.add_conditional_edges(START, lambda state: [Send("team", TASK)] * 4)
    run(graph.compile(), TASK)
    assert sum(successes for successes, _ in tally(selector).values()) == 4


def test_no_task_is_classified_on_the_event_loop():
    threads = []
    classifier = SimpleNamespace(classify=lambda text: threads.append(threading.current_thread()) or "x")
    graph = build(Selector(classifier=classifier), {"a": answering("right"), "b": answering("right")})
    asyncio.run(graph.add_edge("a", "b").compile().ainvoke(TASK))  # b runs without a pick
    assert len(threads) == 2
    assert threading.current_thread() not in threads


def test_a_graphs_default_timeout_counts_against_the_agent(selector):
    graph = build(selector, {"slow": hanging}, task_type="t").set_node_defaults(timeout=1).compile()
    with pytest.raises(NodeTimeoutError, match="slow"):
        asyncio.run(graph.ainvoke(TASK))
    assert errors(selector) == ["timeout"]


def test_an_agent_that_cancels_itself_has_failed(selector, run):
    def agent(state):
        raise asyncio.CancelledError

    with pytest.raises(NodeCancelledError):
        run(build(selector, {"a": agent}).compile(), TASK)
    assert tally(selector) == {"a": (0, 1)}


@pytest.mark.parametrize("is_default", [False, True])
def test_a_cached_agent_runs_once(selector, run, is_default):
    policy = {"cache_policy": CachePolicy()}
    graph = build(selector, {"a": answering("right")}, node={} if is_default else policy)
    graph = graph.set_node_defaults(**policy if is_default else {}).compile(cache=InMemoryCache())
    assert [run(graph, TASK)["answer"] for _ in range(3)] == ["right"] * 3
    assert tally(selector) == {"a": (1, 0)}


def test_a_default_cache_does_not_replay_a_pick_that_failed(selector, run):
    graph = build(selector, {"broken": lambda state: 1 / 0, "good": answering("right")})
    graph = graph.set_node_defaults(cache_policy=CachePolicy()).compile(cache=InMemoryCache())
    with pytest.raises(ZeroDivisionError):
        run(graph, TASK)
    assert run(graph, TASK)["answer"] == "right"


def test_graphs_that_share_a_cache_keep_their_own_answers():
    cache, node = InMemoryCache(), {"cache_policy": CachePolicy()}
    for agent, answer in ((answering("right"), "right"), (lambda state: {"answer": "other"}, "other")):
        assert (
            build(Selector(), {"a": agent}, node=node).compile(cache=cache).invoke(TASK)["answer"] == answer
        )


def test_a_retry_after_a_429_still_reaches_the_only_agent(selector):
    selector.add_agent("a")
    selector.observe("a", "testing", error="rate_limit")
    assert build(selector, {"a": answering("right")}).compile().invoke(TASK)["answer"] == "right"


class Chat(MessagesState):
    pick: Assignment


def test_a_tool_loop_keeps_its_agent_and_a_follow_up_its_type(run):
    def step(state):
        return {"messages": [ToolMessage("ok", tool_call_id="1")]}

    selector = Selector(strategy="round-robin")
    graph = build(selector, {"a": step, "b": step}, Chat)
    for agent in "ab":
        graph.add_conditional_edges(agent, lambda state: "supervisor" if len(state["messages"]) < 6 else END)
    run(graph.compile(), {"messages": [("user", "Add unit tests"), ("ai", "Now?"), ("user", "yes")]})
    assert [(row["agent"], row["task_type"]) for row in selector.history().to_pylist()] == [
        ("a", "testing")
    ] * 3
