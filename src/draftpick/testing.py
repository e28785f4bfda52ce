"""Conformance checks for plugin authors. Each takes a registered name, a class or an instance.

A check raises an AssertionError that says what is wrong, and needs no test framework.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

from draftpick.errors import PluginError
from draftpick.plugin_api.protocols import fast_path_is_valid
from draftpick.plugin_api.types import SelectionContext, TaskRequirements, TeamComposition
from draftpick.plugins import PHASE_ROLES, AgentProfile, Pipeline
from draftpick.selector import Selector

__all__ = ["check_role_assigner", "check_scorer", "check_team_selector", "sample_agents", "sample_tasks"]


def sample_agents() -> list[AgentProfile]:
    """Return varied profiles, among them one with nothing filled in and one at the low end of everything."""
    return [
        AgentProfile("blank", "custom"),
        AgentProfile(
            "auditor",
            "claude",
            1750,
            {"security": 1900},
            {"security": 0.95},
            ["thorough", "security"],
            cost_factor=3,
        ),
        AgentProfile(
            "tuner", "codex", 1600, {}, {"performance": 0.9, "api": 0.6}, ["pragmatic"], latency_ms=9000
        ),
        AgentProfile("planner", "gemini", 2400, {"api": 1400}, {"api": 1.0}, availability=0.5),
        AgentProfile("local", "llama", 1300, cost_factor=0, latency_ms=0, capabilities={"offline"}),
        AgentProfile("understudy", "claude", 1750, traits=["thorough"], task_affinity={"api": 0.2}),
        AgentProfile(
            "unreliable",
            "custom",
            600,
            success_rate=0,
            probe_score=0,
            has_critical_probes=True,
            calibration_score=0,
            brier_score=1,
            is_overconfident=True,
        ),
    ]


def sample_tasks() -> list[TaskRequirements]:
    """Return varied tasks: a team of one, a team larger than the pool, and a domain that nobody knows."""
    return [
        TaskRequirements("plain", "Review the login flow", "security"),
        TaskRequirements("detailed", "Speed up search", "performance", ["api"], ["pragmatic"], 3, 4, 1, 1),
        TaskRequirements("solo", "", "astronomy", min_agents=1, max_agents=1, quality_priority=0),
        TaskRequirements("everyone", "Plan the next version", "api", max_agents=50, diversity_preference=0),
    ]


def check_scorer(scorer: Any) -> None:
    """Assert that a scorer gives every agent a number, also after results, and that `score_table` agrees."""
    with _as_assertion():
        pipeline = Pipeline(_selector(), scorer=scorer)
        for task in sample_tasks() * 2:
            team = _select(pipeline, task)
            if fast_path_is_valid(pipeline.scorer, "score_table", "score_agent"):
                _compare_table(pipeline, task)
            pipeline.record(team, {agent.name: seat % 2 for seat, agent in enumerate(team.agents)})


def check_team_selector(team_selector: Any) -> None:
    """Assert that it seats the right number of those offered, also when all score 0 or are just enough."""
    with _as_assertion():
        for scorer in ("elo-weighted", _ZeroScorer):
            pipeline = Pipeline(_selector(), scorer, team_selector)
            for task in sample_tasks():
                _select(pipeline, task)
                _select(pipeline, task, exclude=pipeline.selector.agents[task.min_agents :])


def check_role_assigner(role_assigner: Any) -> None:
    """Assert that it gives each member a role, in teams of every size and in every phase, known or not."""
    with _as_assertion():
        pipeline = Pipeline(_selector(), role_assigner=role_assigner)
        for size in range(1, len(pipeline.selector.agents) + 1):
            for phase in (None, *PHASE_ROLES, "unheard-of"):
                for task in sample_tasks():
                    _select(pipeline, replace(task, min_agents=size, max_agents=size), phase=phase)


class _ZeroScorer:
    def score_agent(
        self, agent: AgentProfile, requirements: TaskRequirements, context: SelectionContext
    ) -> float:
        return 0.0


def _selector() -> Selector:
    return Selector(sample_agents(), seed=0)


@contextmanager
def _as_assertion() -> Iterator[None]:
    try:
        yield
    except PluginError as error:
        raise AssertionError(str(error)) from error


def _select(
    pipeline: Pipeline, task: TaskRequirements, exclude: Sequence[str] = (), phase: str | None = None
) -> TeamComposition:
    given = deepcopy(task)
    try:
        team = pipeline.select(given, exclude, phase)
    except PluginError as error:
        error.args = (f"{error} (on the sample task {task.task_id!r}, in phase {phase!r})",)
        raise
    if given != task:
        raise AssertionError("the plugin changed the task's requirements, which belong to its caller")
    return team


def _compare_table(pipeline: Pipeline, task: TaskRequirements) -> None:
    from draftpick.plugin_host.arrow import as_scores, table_of

    scorer: Any = pipeline.scorer
    context = pipeline.context
    agents = list(context.agent_pool.values())
    for agent, by_table in zip(
        agents, as_scores(scorer.score_table(table_of(agents), task, context)), strict=True
    ):
        alone = scorer.score_agent(agent, task, context)
        if not math.isclose(alone, by_table, rel_tol=1e-6, abs_tol=1e-9):
            raise AssertionError(
                f"score_table gives {agent.name!r} {by_table}, but score_agent gives {alone}"
                f" (on the sample task {task.task_id!r})"
            )
