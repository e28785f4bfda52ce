"""Profiles and containers that report being changed in place, so that cached columns stay true.

A copy of one is plain, whether it comes from `copy`, `pickle` or `dataclasses`.
"""

from collections.abc import Callable
from typing import Any

from draftpick.errors import InvalidValue
from draftpick.profiles import AgentProfile

Report = Callable[[], object]


def _tracking(plain: Any, mutators: str) -> Any:
    def reporting(name: str) -> Callable[..., Any]:
        def mutate(self: Any, *arguments: Any, **keywords: Any) -> Any:
            try:
                return getattr(plain, name)(self, *arguments, **keywords)
            finally:
                self.report()

        return mutate

    namespace = {
        "__slots__": ("report",),
        "__new__": lambda cls, *arguments: plain(*arguments),
        "__reduce_ex__": lambda self, protocol: (plain, (plain(self),)),
        "__repr__": lambda self: repr(plain(self)),
        **{name: reporting(name) for name in f"clear pop {mutators}".split()},
    }
    return type(plain.__name__, (plain,), namespace)


_TRACKING = {
    dict: _tracking(dict, "__setitem__ __delitem__ __ior__ popitem setdefault update"),
    list: _tracking(
        list, "__setitem__ __delitem__ __iadd__ __imul__ append extend insert remove reverse sort"
    ),
    set: _tracking(
        set,
        "__iand__ __ior__ __isub__ __ixor__ add discard remove update"
        " difference_update intersection_update symmetric_difference_update",
    ),
}
_FIELDS = tuple(AgentProfile.__dataclass_fields__)
_CONTAINERS = {"domain_ratings", "expertise", "traits", "capabilities", "task_affinity"}


def tracked(container: Any, report: Report) -> Any:
    """Return a copy of a dict, list or set that calls `report` after each change; anything else as it is."""
    for plain, tracking in _TRACKING.items():
        if isinstance(container, plain):
            copy: Any = plain.__new__(tracking)
            plain.__init__(copy, container)
            copy.report = report
            return copy
    return container


class TrackedProfile(AgentProfile):
    __slots__ = ("_report",)
    __qualname__ = AgentProfile.__qualname__
    _report: Report

    def __new__(cls, *values: Any, **named: Any) -> Any:
        return AgentProfile(*values, **named)

    def __setattr__(self, field: str, value: object) -> None:
        if field == "name" and value != self.name:
            raise InvalidValue(f"agent {self.name!r} can't be renamed; add another, and remove this one")
        if field in _CONTAINERS and value is not getattr(self, field):
            value = tracked(value, self._report)
        object.__setattr__(self, field, value)
        self._report()

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, AgentProfile) else NotImplemented

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return AgentProfile, (self.name, self.agent_type), dict(vars(self))


def tracked_profile(profile: AgentProfile, report: Report) -> AgentProfile:
    """Return a tracked copy of a checked profile. For `score_agent`, the whole pool goes through this."""
    copy, assign = object.__new__(TrackedProfile), object.__setattr__
    assign(copy, "_report", report)
    for field in _FIELDS:
        value = getattr(profile, field)
        assign(copy, field, tracked(value, report) if field in _CONTAINERS else value)
    return copy
