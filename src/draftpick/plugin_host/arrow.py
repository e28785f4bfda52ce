"""Profiles as the Arrow table that `score_table` takes, and the array that it gives."""

from collections.abc import Callable, Sequence
from itertools import compress, count, repeat
from operator import attrgetter, call, ne
from typing import Any, get_origin, get_type_hints

import numpy as np
import pyarrow as pa

from draftpick._core.teams import TeamBuilder
from draftpick.plugin_api.types import SelectionContext, TaskRequirements
from draftpick.profiles import AgentProfile

_NUMBER, _TEXT = pa.float64(), pa.string()
_COLUMN_TYPES = {
    float: _NUMBER,
    bool: pa.bool_(),
    str: _TEXT,
    list[str]: pa.list_(_TEXT),
    set[str]: pa.list_(_TEXT),
    dict[str, float]: pa.map_(_TEXT, _NUMBER),
}
_FIELDS = get_type_hints(AgentProfile)
_KINDS = _FIELDS | {"overall_score": float}
_TYPES = {name: _COLUMN_TYPES[kind] for name, kind in _KINDS.items()}
SCHEMA = pa.schema(_TYPES)
_NAMES = list(_KINDS)
_COPIES = [get_origin(kind) or kind for kind in _KINDS.values()]
_cells = attrgetter(*_NAMES)

# Splicing in one row takes about as long as converting this many.
_ROWS_TO_A_SPLICE = 20
_FEW_ROWS = 10  # Comparing these takes less time than converting every column of even a small table.


def table_of(profiles: Sequence[AgentProfile]) -> pa.Table:
    return pa.table([_column_of(profiles, name) for name in _NAMES], schema=SCHEMA)


def _column_of(profiles: Sequence[AgentProfile], name: str) -> pa.Array:
    cells = map(attrgetter(name), profiles)
    return pa.array(list(map(sorted, cells) if name == "capabilities" else cells), _TYPES[name])


class KeptTable:
    """A pool's table. An outcome changes a few cells, so only their columns are converted again."""

    def __init__(self, profiles: list[AgentProfile]) -> None:
        self._profiles = profiles
        self.table = table_of(profiles)
        self.stale_rows: set[int] = set()
        self._shown: dict[int, list[object]] = {}  # copies of the cells, for the rows that have been redone

    def current(self) -> pa.Table:
        rows, profiles = sorted(self.stale_rows), self._profiles
        if len(rows) > max(len(profiles) // _ROWS_TO_A_SPLICE, _FEW_ROWS):
            self.table, self._shown = table_of(profiles), {}
        elif rows:
            shown = {row: list(map(call, _COPIES, _cells(profiles[row]))) for row in rows}
            changed: set[int] = set()
            for row, cells in shown.items():
                changed.update(compress(count(), map(ne, cells, self._shown.pop(row, repeat(None)))))
            for place in changed:
                self.table = self.table.set_column(place, SCHEMA.field(place), self._column(place, rows))
            self._shown |= shown
        self.stale_rows.clear()
        return self.table

    def _column(self, place: int, rows: list[int]) -> pa.Array:
        """Return a column with these rows, in ascending order, read from the profiles again."""
        if len(rows) * _ROWS_TO_A_SPLICE > len(self._profiles):
            return _column_of(self._profiles, _NAMES[place])
        fresh = _column_of([self._profiles[row] for row in rows], _NAMES[place])
        old, pieces, start = self.table.column(place).combine_chunks(), [], 0
        for index, row in enumerate(rows):
            pieces += [old.slice(start, row - start), fresh.slice(index, 1)]
            start = row + 1
        return pa.concat_arrays([*pieces, old.slice(start)])


def score_table(method: Callable[..., Any], builder: TeamBuilder) -> None:
    """Score a selection by a plugin's `score_table`."""
    table = builder.table
    if table.arrow is None:
        table.arrow = KeptTable(table.profiles)
    builder.set_scores(as_scores(method(table.arrow.current(), builder.requirements, builder.context)))


def score_rows(
    score_agent: Callable[..., float],
    agents: pa.Table,
    requirements: TaskRequirements,
    context: SelectionContext,
) -> pa.Array:
    """Score a table's rows one by one, each as a profile."""
    fields = [name for name in agents.column_names if name in _FIELDS]
    profiles = [AgentProfile(**row) for row in agents.select(fields).to_pylist(maps_as_pydicts="strict")]
    for profile in profiles:
        profile.capabilities = set(profile.capabilities)
    return pa.array([score_agent(profile, requirements, context) for profile in profiles], _NUMBER)


def float_array(packed: "bytes | memoryview[Any]") -> pa.Array:
    return pa.array(np.frombuffer(packed, np.float64))


def as_scores(answer: Any) -> memoryview:
    """Return the answer of `score_table` as doubles, with NaN for a null."""
    scores = np.asarray(answer)
    if scores.ndim != 1 or scores.dtype.kind not in "fiub":
        raise TypeError(
            f"score_table must give a flat array of numbers, not {scores.dtype} of shape {scores.shape}"
        )
    return np.ascontiguousarray(scores, np.float64).data
