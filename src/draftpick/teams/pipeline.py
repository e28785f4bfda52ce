"""Scorer, team selector and role assigner, run in turn over a selector's pool."""

from contextlib import suppress
from functools import partial
from typing import cast

from draftpick._base import checks
from draftpick._base.records import Outcome
from draftpick._core.engine import Events, interrupt_safe_lock
from draftpick._core.teams import TeamResults, probe_events
from draftpick.errors import InvalidValue, PluginError
from draftpick.limits import MAX_SELECTION_HISTORY
from draftpick.plugin_api.protocols import RoleAssignerProtocol, ScorerProtocol, TeamSelectorProtocol
from draftpick.plugin_api.types import (
    ByMember,
    Results,
    SelectionContext,
    TaskRequirements,
    TeamComposition,
    check_requirements,
    id_and_picks,
)
from draftpick.plugin_host.calling import RoleAssignerCaller, ScorerCaller, TeamSelectorCaller
from draftpick.plugin_host.registry import SelectionPluginRegistry, get_selection_registry
from draftpick.pool import Agents, Named, known_name
from draftpick.selector import Selector
from draftpick.teams.eligibility import Eligibility


class Pipeline:
    """Three plugins that pick teams, and learn from their results. It is safe to share between threads.

    Args:
        selector: Holds the pool and the results.
        scorer, team_selector, role_assigner: A registered name, a class or an instance, which is built once.
            None is the default. An unknown name is a KeyError, and a malformed plugin a PluginError.
        context: What the plugins are given. The pipeline fills in what it leaves out.
        registry: Where names are looked up, in place of `get_selection_registry()`.

    Example:
        team = pipeline.select(TaskRequirements("pr-812", "Review the payment API", "security"))
        pipeline.record(team, {agent.name: 0.9 for agent in team.agents})
    """

    def __init__(
        self,
        selector: Selector,
        scorer: str | type[ScorerProtocol] | ScorerProtocol | None = None,
        team_selector: str | type[TeamSelectorProtocol] | TeamSelectorProtocol | None = None,
        role_assigner: str | type[RoleAssignerProtocol] | RoleAssignerProtocol | None = None,
        *,
        context: SelectionContext | None = None,
        registry: SelectionPluginRegistry | None = None,
    ) -> None:
        if not isinstance(selector, Selector):
            raise InvalidValue(f"a Pipeline needs a Selector, not {checks.shown(selector)}")
        registry = registry or get_selection_registry()
        self._selector = selector
        self._scorer = ScorerCaller(registry.scorers, scorer)
        self._team_selector = TeamSelectorCaller(registry.team_selectors, team_selector)
        self._role_assigner = RoleAssignerCaller(registry.role_assigners, role_assigner)
        self.method = f"scored by {self._scorer.name}, seated by {self._team_selector.name}"
        self._eligibility = Eligibility(selector, SelectionContext() if context is None else context)
        self._cache = self._eligibility.cache

    @property
    def selector(self) -> Selector:
        return self._selector

    @property
    def scorer(self) -> ScorerProtocol:
        return cast(ScorerProtocol, self._scorer.plugin)

    @property
    def team_selector(self) -> TeamSelectorProtocol:
        return cast(TeamSelectorProtocol, self._team_selector.plugin)

    @property
    def role_assigner(self) -> RoleAssignerProtocol:
        return cast(RoleAssignerProtocol, self._role_assigner.plugin)

    @property
    def context(self) -> SelectionContext:
        """What the plugins are given, up to date. Assigning another fills in what that leaves out."""
        if not self._cache.selections:
            with interrupt_safe_lock(self._cache.lock), suppress(InvalidValue):
                self._eligibility.catch_up()
        return self._eligibility.context

    @context.setter
    def context(self, context: SelectionContext) -> None:
        with interrupt_safe_lock(self._cache.lock):
            self._eligibility.adopt(context)

    def __repr__(self) -> str:
        return f"<Pipeline: {self.method}, roles by {self._role_assigner.name}>"

    # Selecting

    def select(
        self,
        requirements: TaskRequirements,
        exclude: Agents | None = None,
        phase: str | None = None,
        *,
        variant: str | None = None,
    ) -> TeamComposition:
        """Pick a team, and open a pick for each member.

        Args:
            requirements: The task, and the size of its team.
            exclude: Names or profiles to pass over.
            phase: The stage of the work, such as "design", for the role assigner.
            variant: A label for the picks, in an experiment.

        Raises:
            NoAgentAvailable: Fewer than `min_agents` can be seated.
            PluginError: A plugin raised or gave a bad answer. No pick is opened.
            InvalidValue: An argument is wrong.
        """
        check_requirements(requirements)
        excluded = [] if exclude is None else checks.agent_names(exclude)
        if phase is not None and not isinstance(phase, str):
            raise InvalidValue(f"phase must be text, not {checks.shown(phase)}")
        if variant is not None:
            variant = checks.name(variant, "variant")
        team = None
        with interrupt_safe_lock(self._cache.lock), self._cache:
            while team is None:  # Again if a member was paused or filled up while the plugins ran.
                team = self._try_select(requirements, excluded, phase, variant)
        return team

    def _try_select(
        self, requirements: TaskRequirements, excluded: list[str], phase: str | None, variant: str | None
    ) -> TeamComposition | None:
        eligibility, context = self._eligibility, self._eligibility.context
        eligibility.catch_up()
        table = eligibility.table()
        builder = eligibility.team_builder(table, excluded, requirements)
        self._scorer.score(builder)
        if self._cache.edited:
            self._cache.apply_edits()
            builder.drop_unavailable()
            if builder.candidates < requirements.min_agents:
                raise eligibility.shortage(table, excluded, requirements)
        port, domain = self._selector.port, requirements.primary_domain
        if prices := port.team_prices(table.names, domain, requirements.min_agents):
            builder.drop_dear(*prices)
        self._team_selector.seat(builder)
        if prices:
            builder.cut_to(*prices)
        agents = table.hand_out(builder.seats)
        roles = self._role_assigner.assign(agents, requirements, context, phase)

        names = list(roles)
        scores, quality, cost, diversity = builder.figures()
        opened = port.assign_team(
            names, scores, builder.reasons, domain, self._scorer.name, requirements.description, variant
        )
        if opened is None:
            return None
        team_id, picks = opened
        if (history := context.selection_history) is not None:
            history.append(
                {
                    "team_id": team_id,
                    "task_id": requirements.task_id,
                    "domain": domain,
                    "selected": names,
                    "timestamp": picks[0].timestamp,
                    "results": None,
                }
            )
            while len(history) > MAX_SELECTION_HISTORY:
                del history[0]
        rationale = f"{', '.join(names)}: from {builder.candidates} available for {domain}, {self.method}"
        if prices:
            rationale += f"; budget_per_task leaves {max(prices[0], 0):.3g} for this task"
        return TeamComposition(
            team_id, requirements.task_id, agents, roles, quality, cost, diversity, rationale, picks
        )

    # Learning

    def record(
        self,
        team: TeamComposition | str,
        results: Results,
        *,
        confidence: ByMember | None = None,
        duration: ByMember | None = None,
        cost: ByMember | None = None,
    ) -> bool:
        """Settle a team with its results. Return True, or False with nothing changed on a repeat.

        Args:
            team: A team, or its `team_id` from any process on the same store.
            results: Every member's result by name, from 0 to 1: a success from 0.5 up. None withdraws one.
                A kind of error, such as "timeout", says that one gave no answer, and spares its ratings.
            confidence, duration, cost: By name, the stated chance of success, the seconds and the cost.

        Raises:
            InvalidValue: A member is missing or a figure is wrong; `InvalidPick` for a bad team.
            StoreError: The store can't take it, or the selector is closed.
        """
        team_id, picks = id_and_picks(team)
        members, domain = [pick.agent for pick in picks], picks[0].task_type
        checked = TeamResults(members, results, confidence, duration, cost)
        with interrupt_safe_lock(self._cache.lock):
            self._cache.refresh()
            lessons = checked.lessons(self._cache, domain, partial(self._eligibility.can_spare, len(members)))
            if not self._selector.port.settle_team(picks, checked.outcomes, lessons):
                return False
            self._eligibility.catch_up()
            self._tell_context(team_id, checked.scores, domain)
        return True

    def cancel(self, team: TeamComposition | str) -> bool:
        """Withdraw a team, with no effect on the statistics. It returns and raises as `record` does."""
        _, picks = id_and_picks(team)
        return self._selector.port.settle_team(picks, [Outcome()] * len(picks), Events())

    def record_probe(
        self, agent: str | Named, passed: bool, *, critical: bool = False, start_over: bool = False
    ) -> None:
        """Record whether an agent `passed` a test of its reliability. A stranger is an UnknownAgent.

        Failing a `critical` one costs more. `start_over` forgets the agent's earlier ones, as after a fix.
        """
        name = checks.agent_name(agent)
        events = probe_events(name, checks.success(passed), critical, start_over)
        known_name(self._selector.port, name)
        self._selector.port.write(events)
        self._cache.catch_up()

    def _tell_context(self, team_id: str, scores: dict[str, float], domain: str) -> None:
        context = self._eligibility.context
        for entry in reversed(context.selection_history or ()):
            if entry.get("team_id") == team_id:
                entry["results"] = scores
                break
        record_match = getattr(context.elo_system, "record_match", None)
        if record_match is not None and len(scores) > 1:
            try:
                record_match(team_id, list(scores), dict(scores), domain)
            except Exception as error:
                raise PluginError(
                    f"the team is recorded, but the context's elo_system failed: {error!r}"
                ) from error
