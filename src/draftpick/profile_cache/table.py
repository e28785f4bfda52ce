"""One selection, and the agents that it is made from."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from draftpick._core.teams import Columns, TeamBuilder
from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.profiles import AgentProfile

if TYPE_CHECKING:
    import pyarrow as pa


class ProfileTable:
    """Profiles, their names and their columns, in the same order. This kind serves one selection."""

    def __init__(self, profiles: list[AgentProfile]) -> None:
        self.columns = Columns(profiles)
        self.names = [profile.name for profile in profiles]
        self.rows = {name: row for row, name in enumerate(self.names)}
        for row in range(len(profiles)):
            self.columns.update(row)

    def builder(self, running: bytearray | None = None, barred: Iterable[str] = ()) -> TeamBuilder:
        """Return a builder of the rows with a 1 in `running`, or of all, less the barred and unavailable."""
        if running is None:
            running = bytearray([True]) * len(self.names)
        for name in barred:
            if (row := self.rows.get(name)) is not None:
                running[row] = False
        return TeamBuilder(self.columns, running)

    def agrees_with(self, context: SelectionContext) -> bool:
        """Return whether the columns hold all that `elo-weighted` would learn from this context."""
        return False

    def hand_out(self, rows: list[int]) -> list[AgentProfile]:
        """Return these rows' profiles, which plugins and users may keep."""
        return [self.columns.profiles[row] for row in rows]

    def hand_out_all(self) -> list[AgentProfile]:
        return self.columns.profiles

    def to_arrow(self) -> "pa.Table":
        from draftpick.profile_cache.arrow import table_of

        return table_of(self.columns.profiles)


class Selection(msgspec.Struct):
    """A selection under way. The builder holds the scores and seats of the table's rows."""

    table: ProfileTable
    builder: TeamBuilder
    requirements: TaskRequirements
    context: SelectionContext
