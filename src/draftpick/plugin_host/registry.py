"""Plugins by name: the built-in ones, those registered by hand, and those of installed packages."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from draftpick._base import checks
from draftpick.errors import PluginError, UnknownPlugin, did_you_mean
from draftpick.plugin_api.protocols import (
    ROLE_ASSIGNER,
    SCORER,
    TEAM_SELECTOR,
    Kind,
    RoleAssignerProtocol,
    ScorerProtocol,
    TeamSelectorProtocol,
    check_class,
)
from draftpick.plugin_host.roles import DomainBasedRoleAssigner, SimpleRoleAssigner
from draftpick.plugin_host.scorers import ELOWeightedScorer, UCTScorer
from draftpick.plugin_host.seating import DiverseTeamSelector, GreedyTeamSelector, RandomTeamSelector

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Plugin = TypeVar("Plugin")
Class = TypeVar("Class", bound=type)


class KindRegistry(Generic[Plugin]):
    """The plugins of one kind. A registered name hides an installed one."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.default: str | None = None
        self._classes: dict[str, type[Plugin]] = {}
        self._entry_points: dict[str, EntryPoint] | None = {}  # None if they are yet to be looked for

    def register(self, name: str, cls: type[Plugin], set_default: bool = False) -> None:
        name = checks.name(name, self.kind.label)
        check_class(self.kind, name, cls)
        self._classes[name] = cls
        if set_default or self.default is None:
            self.default = name

    def add_standard(self, *built_in: Any) -> None:
        """Register these classes, and offer the installed plugins too."""
        for cls in built_in:
            self.register(cls.name, cls)
        self._entry_points = None

    def names(self) -> list[str]:
        return list({**self._classes, **self._installed()})

    def build(self, name: str | None = None) -> Plugin:
        name = self.default if name is None else name
        return build(self.kind, str(name), self._class_of(name))

    def info(self, name: str) -> dict[str, Any]:
        """Describe a plugin. One that can't be loaded has an `error` in place of its description."""
        info: dict[str, Any] = {"name": name, "description": "", "is_default": name == self.default}
        try:
            info["description"] = _description(self.kind, name, self._class_of(name))
        except PluginError as error:
            info["error"] = str(error)
        return info

    def _class_of(self, name: str | None) -> type[Plugin]:
        label = self.kind.label
        if name is None:
            raise UnknownPlugin(f"no {label} is registered")
        if name in self._classes:
            return self._classes[name]
        entry_point = self._installed().get(name)
        if entry_point is None:
            raise UnknownPlugin(f"there is no {label} {name!r}{did_you_mean(str(name), self.names())}")
        try:
            cls: type[Plugin] = entry_point.load()
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"{label} {name!r} can't be loaded from {entry_point.value}: {error!r}"
            ) from error
        check_class(self.kind, name, cls)
        return cls

    def _installed(self) -> "dict[str, EntryPoint]":
        if self._entry_points is None:
            from importlib.metadata import entry_points

            found = entry_points(group=f"draftpick.{self.kind.plural}")
            self._entry_points = {each.name: each for each in sorted(found, key=lambda each: each.name)}
        return self._entry_points


def build(kind: Kind, name: str, cls: type[Plugin]) -> Plugin:
    try:
        return cls()
    except Exception as error:
        raise PluginError(f"{kind.label} {name!r} failed to start: {error!r}") from error


def _description(kind: Kind, name: str, cls: type) -> str:
    """Return a plugin's description, if possible without running `__init__`, which may load a model."""
    if not hasattr(cls, "description"):
        return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
    with suppress(Exception):
        return str(object.__new__(cls).description)
    plugin: Any = build(kind, name, cls)
    try:
        return str(plugin.description)
    except Exception as error:
        raise PluginError(f"{kind.label} {name!r} failed to describe itself: {error!r}") from error


class SelectionPluginRegistry:
    """Plugins by name. It starts empty; see `standard`. Each of the three kinds, X, has these calls.

    `register_X(name, cls)` adds a class, or raises PluginError if it is malformed. It becomes the default
        if it is the first, or with `set_default`.
    `get_X(name)` builds a new instance, of the default for None. An unknown name is a KeyError.
    `list_Xs()` gives the names, and `get_X_info(name)` one's `name`, `description` and `is_default`.
    """

    def __init__(self) -> None:
        self.scorers = KindRegistry[ScorerProtocol](SCORER)
        self.team_selectors = KindRegistry[TeamSelectorProtocol](TEAM_SELECTOR)
        self.role_assigners = KindRegistry[RoleAssignerProtocol](ROLE_ASSIGNER)

    @classmethod
    def standard(cls) -> Self:
        """Return a registry of the built-in plugins and the installed ones, which load only when wanted."""
        registry = cls()
        registry.scorers.add_standard(ELOWeightedScorer, UCTScorer)
        registry.team_selectors.add_standard(DiverseTeamSelector, GreedyTeamSelector, RandomTeamSelector)
        registry.role_assigners.add_standard(DomainBasedRoleAssigner, SimpleRoleAssigner)
        return registry

    def register_scorer(self, name: str, cls: type[ScorerProtocol], set_default: bool = False) -> None:
        self.scorers.register(name, cls, set_default)

    def register_team_selector(
        self, name: str, cls: type[TeamSelectorProtocol], set_default: bool = False
    ) -> None:
        self.team_selectors.register(name, cls, set_default)

    def register_role_assigner(
        self, name: str, cls: type[RoleAssignerProtocol], set_default: bool = False
    ) -> None:
        self.role_assigners.register(name, cls, set_default)

    def get_scorer(self, name: str | None = None) -> ScorerProtocol:
        return self.scorers.build(name)

    def get_team_selector(self, name: str | None = None) -> TeamSelectorProtocol:
        return self.team_selectors.build(name)

    def get_role_assigner(self, name: str | None = None) -> RoleAssignerProtocol:
        return self.role_assigners.build(name)

    def list_scorers(self) -> list[str]:
        return self.scorers.names()

    def list_team_selectors(self) -> list[str]:
        return self.team_selectors.names()

    def list_role_assigners(self) -> list[str]:
        return self.role_assigners.names()

    def get_scorer_info(self, name: str) -> dict[str, Any]:
        return self.scorers.info(name)

    def get_team_selector_info(self, name: str) -> dict[str, Any]:
        return self.team_selectors.info(name)

    def get_role_assigner_info(self, name: str) -> dict[str, Any]:
        return self.role_assigners.info(name)

    def list_all_plugins(self) -> dict[str, list[dict[str, Any]]]:
        """Return the info of every plugin, under `scorers`, `team_selectors` and `role_assigners`."""
        kinds = self.scorers, self.team_selectors, self.role_assigners
        return {plugins.kind.plural: [plugins.info(name) for name in plugins.names()] for plugins in kinds}


_registry = SelectionPluginRegistry.standard()


def get_selection_registry() -> SelectionPluginRegistry:
    """Return the registry that the decorators, pipelines and selectors use."""
    return _registry


def reset_selection_registry() -> None:
    """Forget what was registered by hand, and look for installed plugins anew."""
    global _registry
    _registry = SelectionPluginRegistry.standard()


def register_scorer(name: str, set_default: bool = False) -> Callable[[Class], Class]:
    """Return a class decorator that registers a scorer, and with `set_default` makes it the default.

    A bad name is an InvalidValue. A class that lacks its method, or needs arguments, is a PluginError.
    """
    return _decorator(_registry.scorers, name, set_default)


def register_team_selector(name: str, set_default: bool = False) -> Callable[[Class], Class]:
    """Return a class decorator that registers a team selector, as `register_scorer` does a scorer."""
    return _decorator(_registry.team_selectors, name, set_default)


def register_role_assigner(name: str, set_default: bool = False) -> Callable[[Class], Class]:
    """Return a class decorator that registers a role assigner, as `register_scorer` does a scorer."""
    return _decorator(_registry.role_assigners, name, set_default)


def _decorator(plugins: KindRegistry[Any], name: str, set_default: bool) -> Callable[[Class], Class]:
    checks.name(name, plugins.kind.label)  # at once, to catch a decorator that was written without a name

    def register(cls: Class) -> Class:
        plugins.register(name, cls, set_default)
        return cls

    return register
