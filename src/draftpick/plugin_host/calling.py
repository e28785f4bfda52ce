"""Calls to plugins, and checks on their answers. Any fault becomes a PluginError that names the plugin."""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from draftpick._base.checks import shown
from draftpick._core.teams import TeamBuilder
from draftpick.errors import PluginError
from draftpick.plugin_api.protocols import (
    RoleAssignerProtocol,
    ScorerProtocol,
    TeamSelectorProtocol,
    check_class,
    check_methods,
    fast_path_is_valid,
)
from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.plugin_host.registry import KindRegistry, build
from draftpick.plugin_host.roles import NO_ROLE
from draftpick.plugin_host.seating import ColumnTeamSelector
from draftpick.profiles import AgentProfile

Plugin = TypeVar("Plugin")


class Caller(Generic[Plugin]):
    """The holder of one plugin, given by its name, its class or itself. None is the registry's default."""

    def __init__(self, plugins: KindRegistry[Plugin], given: str | type[Plugin] | Plugin | None) -> None:
        kind = plugins.kind
        self.plugin: Any
        if given is None or isinstance(given, str):
            self.plugin, self.name = plugins.build(given), str(given or plugins.default)
        elif isinstance(given, type):
            check_class(kind, given.__name__, given)
            self.plugin = build(kind, given.__name__, given)
            self.name = _name_of(self.plugin)
        else:
            self.plugin, self.name = given, _name_of(given)
            check_methods(kind, self.name, given)
        self._subject = f"{kind.label} {self.name!r}"

    def failure(self, error: Exception) -> PluginError:
        return self.wrong(f"failed: {type(error).__name__}: {error}")

    def wrong(self, answer: str) -> PluginError:
        return PluginError(f"{self._subject} {answer}")


def _name_of(plugin: object) -> str:
    """Return a plugin's own name. A subclass doesn't answer to that of the plugin that it changes."""
    is_own = "name" in vars(type(plugin)) or "name" in getattr(plugin, "__dict__", ())
    name = getattr(plugin, "name", None) if is_own else None
    return name if isinstance(name, str) and name else type(plugin).__name__


class ScorerCaller(Caller[ScorerProtocol]):
    def __init__(self, plugins: KindRegistry[ScorerProtocol], given: Any) -> None:
        super().__init__(plugins, given)
        self._is_built_in = fast_path_is_valid(self.plugin, "score_columns", "score_table", "score_agent")
        self._score_table = None
        if not self._is_built_in and fast_path_is_valid(self.plugin, "score_table", "score_agent"):
            from draftpick.plugin_host.arrow import score_table

            self._score_table = score_table

    def score(self, builder: TeamBuilder) -> None:
        requirements, context = builder.requirements, builder.context
        try:
            if self._is_built_in:
                self.plugin.score_columns(builder)
            elif self._score_table is not None:
                self._score_table(self.plugin.score_table, builder)
            else:
                # Python calls Python faster than native code does.
                score = self.plugin.score_agent
                builder.set_runners_scores(
                    [score(agent, requirements, context) for agent in builder.runners()]
                )
        except Exception as error:
            raise self.failure(error) from error
        if (row := builder.first_nan()) is not None:
            raise self.wrong(f"gave NaN for {builder.table.names[row]!r}")


class TeamSelectorCaller(Caller[TeamSelectorProtocol]):
    def __init__(self, plugins: KindRegistry[TeamSelectorProtocol], given: Any) -> None:
        super().__init__(plugins, given)
        self._is_built_in = isinstance(self.plugin, ColumnTeamSelector) and fast_path_is_valid(
            self.plugin, "seat_columns", "select_team"
        )

    def seat(self, builder: TeamBuilder) -> None:
        if self._is_built_in:
            self.plugin.seat_columns(builder)
            return
        table, requirements = builder.table, builder.requirements
        ranked = builder.best(builder.candidates)
        scored_agents = list(zip(table.hand_out(ranked), builder.scores_of(ranked), strict=True))
        try:
            team = self.plugin.select_team(scored_agents, requirements, builder.context)
            members = list(team) if isinstance(team, Iterable) else None
        except Exception as error:
            raise self.failure(error) from error
        if members is None:
            raise self.wrong(f"must give a list of profiles, not {shown(team)}")
        rows = self._rows_of(members, builder)
        if not requirements.min_agents <= len(rows) <= requirements.max_agents:
            raise self.wrong(
                f"gave a team of {len(rows):,}, but the task needs"
                f" {requirements.min_agents} to {requirements.max_agents}"
            )
        builder.seat(rows, f"chosen by {self.name}")

    def _rows_of(self, members: list[Any], builder: TeamBuilder) -> list[int]:
        rows: dict[str, int] = {}
        for member in members:
            name = getattr(member, "name", None)
            if not isinstance(name, str):
                raise self.wrong(f"must give profiles, not {shown(member)}")
            if name in rows:
                raise self.wrong(f"gave {name!r} twice")
            if (row := builder.table.rows.get(name)) is None or not builder.is_running(row):
                raise self.wrong(f"gave {shown(name)}, which was not among the agents offered")
            rows[name] = row
        return list(rows.values())


class RoleAssignerCaller(Caller[RoleAssignerProtocol]):
    def assign(
        self,
        team: list[AgentProfile],
        requirements: TaskRequirements,
        context: SelectionContext,
        phase: str | None,
    ) -> dict[str, str]:
        try:
            roles = self.plugin.assign_roles(team.copy(), requirements, context, phase)
        except Exception as error:
            raise self.failure(error) from error
        if type(roles) is not dict and not isinstance(roles, Mapping):
            raise self.wrong(f"must give a dict of roles by name, not {shown(roles)}")
        checked: dict[str, Any] = {}
        for agent in team:
            role = checked[agent.name] = roles.get(agent.name, NO_ROLE)
            if not isinstance(role, str):
                raise self.wrong(f"gave {agent.name!r} the role {shown(role)}, which is not text")
        for name in roles:
            if name not in checked:
                raise self.wrong(f"gave a role to {shown(name)}, which is not on the team")
        return checked
