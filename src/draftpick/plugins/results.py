"""Checks the results that a team is recorded with."""

from collections.abc import Mapping

from draftpick import checks
from draftpick.errors import InvalidValue, did_you_mean

ByMember = Mapping[str, float | None]


def by_member(figures: ByMember | None, what: str, most: float, members: list[str]) -> dict[str, float]:
    """The figures that are not None, in the members' order. True and False are 1 and 0."""
    if figures is None:
        return {}
    if not isinstance(figures, Mapping):
        raise InvalidValue(f"give each member's {what} in a dict by name, not as {checks.shown(figures)}")
    for stranger in figures.keys() - members:
        hint = did_you_mean(str(stranger), members)
        raise InvalidValue(f"there is a {what} for {checks.shown(stranger)}, which is not on the team{hint}")
    return {
        name: checks.measure(
            float(figure) if isinstance(figure, bool) else figure, f"the {what} of {name!r}", most
        )
        for name in members
        if (figure := figures.get(name)) is not None
    }


def checked_results(results: ByMember, members: list[str]) -> dict[str, float]:
    """Every member must be named, so that none is left in flight by an oversight."""
    checked = by_member(results, "result", 1, members)
    if missing := [name for name in members if name not in (results or ())]:
        listed = ", ".join(map(repr, missing))
        raise InvalidValue(f"there is no result for {listed}; give None for a member that took no part")
    return checked
