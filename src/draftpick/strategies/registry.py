"""Strategies by name: the native ones, those registered here, and every scorer plugin."""

from collections.abc import Callable

from draftpick._base import checks
from draftpick._core.engine import STRATEGIES, WritePort, detects_drift
from draftpick.errors import InvalidValue, PluginError, did_you_mean
from draftpick.strategies.protocol import Strategy

EXPERIMENT = "experiment"  # what a selector calls its strategy when it was given an Experiment

# One that ships with draftpick is listed here.
_factories: dict[str, Callable[[], Strategy]] = {}


def register_strategy(name: str, factory: Callable[[], Strategy]) -> None:
    """Make a strategy available as `Selector(strategy=name)`, and to experiments and `replay`.

    Args:
        name: A name that no native strategy has. It replaces an earlier one, and hides a scorer.
        factory: A class, or any function with no arguments, that makes one for each selector.

    Raises:
        InvalidValue: The name is bad or reserved, or the factory can't be called.
    """
    if checks.name(name, "strategy") in (*STRATEGIES, EXPERIMENT):
        raise InvalidValue(f"the strategy {name!r} is built in; choose another name")
    if not callable(factory):
        raise InvalidValue(f"the strategy {name!r} must be a class, not {checks.shown(factory)}")
    _factories[name] = factory


def check_name(name: object) -> str:
    """Return the name of a strategy, or raise InvalidValue if there is no such strategy."""
    known = [*STRATEGIES, *_factories]
    if name not in known:
        from draftpick.plugin_host.registry import get_selection_registry

        known += get_selection_registry().list_scorers()
        if name not in known:
            hint = did_you_mean(str(name), known) or f"; the built-in ones are {', '.join(STRATEGIES)}"
            raise InvalidValue(f"there is no strategy {name!r}{hint}")
    return str(name)


def watches_drift(name: str) -> bool:
    """Return whether drift detection is on by default. A registered strategy may hand off to `adaptive`."""
    return name in _factories or detects_drift(name)


def build(name: str, port: WritePort, selector: object) -> Strategy:
    """Make a strategy that is not native. `selector` is only handed on, to a scorer's context."""
    if check_name(name) in _factories:
        from inspect import iscoroutinefunction

        strategy = _factories[name]()
        if not callable(getattr(strategy, "choose", None)):
            raise PluginError(f"strategy {name!r} has no method choose(request, candidates)")
        for method in ("choose", "learn"):
            if iscoroutinefunction(getattr(strategy, method, None)):
                raise PluginError(f"strategy {name!r} must have a plain {method}, not an async one")
        return strategy
    from draftpick.strategies.scorer import ScorerStrategy

    return ScorerStrategy(name, port, selector)
