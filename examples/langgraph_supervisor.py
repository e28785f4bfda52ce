"""A supervisor learns which of two agent nodes can add. Needs draftpick[langgraph]; runs offline."""

import os
from typing import TypedDict

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph

from draftpick import Selector
from draftpick.integrations.langgraph import Assignment, add_supervisor


class State(TypedDict):
    task: str
    answer: str
    pick: Assignment


def agent(reply):
    model = FakeListChatModel(responses=[reply])
    return lambda state: {"answer": model.invoke(state["task"]).text}


def main():
    os.environ["LANGSMITH_TRACING"] = "false"
    selector = Selector()
    builder = StateGraph(State)
    builder.add_node("careless", agent("5"))
    builder.add_node("careful", agent("4"))
    add_supervisor(
        builder, selector, ["careless", "careful"], judge=lambda _, update: update["answer"] == "4"
    )
    graph = builder.add_edge(START, "supervisor").compile()

    for _ in range(60):
        graph.invoke({"task": "What is 2 + 2?"})

    for row in selector.stats().to_pylist():
        print(f"{row['agent_name']}: {row['attempts']} tasks, {row['success_rate']:.0%} good")


if __name__ == "__main__":
    main()
