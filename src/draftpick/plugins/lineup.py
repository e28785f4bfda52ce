"""The agents that one selection is made from."""

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING

from draftpick._core.draft import Columns
from draftpick.errors import InvalidValue, PluginError
from draftpick.plugins.context import EloSystem
from draftpick.plugins.trust import ask
from draftpick.profiles import AgentProfile, encode_profile

if TYPE_CHECKING:
    import pyarrow as pa


class Lineup:
    """Profiles, their names and their columns, in the same order."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.names = [profile.name for profile in columns.profiles]
        self.rows = {name: row for row, name in enumerate(self.names)}

    def hand_out(self, rows: list[int]) -> list[AgentProfile]:
        """Profiles that plugins and users may keep."""
        return [self.columns.profiles[row] for row in rows]

    def hand_out_all(self) -> list[AgentProfile]:
        return self.columns.profiles

    def table(self) -> "pa.Table":
        from draftpick.plugins.table import table_of

        return table_of(self.columns.profiles)


def profiles_in(pool: Mapping[str, AgentProfile]) -> list[AgentProfile]:
    """Those of a context's `agent_pool`."""
    if not isinstance(pool, Mapping):
        raise InvalidValue(f"agent_pool must map names to profiles, not be a {type(pool).__name__}")
    for name, profile in pool.items():
        check_pool_entry(name, profile)
        encode_profile(profile)
    return list(pool.values())


def check_pool_entry(name: str, profile: AgentProfile) -> None:
    if getattr(profile, "name", None) != name:
        raise InvalidValue(f"agent_pool[{name!r}] must be the profile of that name")


def rated_by(elo_system: EloSystem, profile: AgentProfile) -> AgentProfile:
    """A copy with the system's ratings, if it has any for this agent."""
    try:
        rating = ask(elo_system.get_rating, profile.name)
        if rating is not None:
            profile = copy(profile)
            profile.elo_rating = rating.elo
            profile.domain_ratings = {**profile.domain_ratings, **rating.domain_elos}
            encode_profile(profile)
    except Exception as error:
        raise PluginError(f"the context's elo_system failed on {profile.name!r}: {error!r}") from error
    return profile
