"""Profiles as the Arrow table that `score_table` takes, and the array that it gives."""

from collections.abc import Callable, Sequence
from typing import Any, get_type_hints

import numpy as np
import pyarrow as pa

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
SCHEMA = pa.schema({name: _COLUMN_TYPES[kind] for name, kind in _FIELDS.items()} | {"overall_score": _NUMBER})

# Splicing in one row takes about as long as converting this many.
_ROWS_TO_A_SPLICE = 20


def table_of(profiles: Sequence[AgentProfile]) -> pa.Table:
    columns = {name: [getattr(profile, name) for profile in profiles] for name in SCHEMA.names}
    columns["capabilities"] = [sorted(each) for each in columns["capabilities"]]
    return pa.table(columns, schema=SCHEMA)


def patched(table: pa.Table, profiles: Sequence[AgentProfile], rows: list[int]) -> pa.Table:
    """Return `table` with some of its rows, in ascending order, read from the profiles again."""
    if len(rows) * _ROWS_TO_A_SPLICE > len(profiles):
        return table_of(profiles)
    fresh = table_of([profiles[row] for row in rows])
    pieces, start = [], 0
    for index, row in enumerate(rows):
        pieces += [table.slice(start, row - start), fresh.slice(index, 1)]
        start = row + 1
    return pa.concat_tables([*pieces, table.slice(start)]).combine_chunks()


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
