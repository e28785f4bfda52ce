"""The history as a table, and a table's outcomes as rows for the history."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from draftpick._base.records import ERRORS
from draftpick._core.engine import View
from draftpick.reasons import variant_of
from draftpick.tables import columns

_MEASURES = ("duration", "quality", "cost")
_SHARES_TASK = 2  # in `has_pick`


def history_table(view: View, since: float, until: float, *, marks_tasks: bool = False) -> pa.Table:
    """Return a view's rows from `since` up to `until`.

    `marks_tasks` adds `starts_task`, which is False for a later attempt and for all but one row of a team.
    """
    (agents, task_types, labels, strategies), count, buffers = view.rows(since, until, pa.allocate_buffer)
    times, measures, names, codes, id_ends, ids = buffers

    def unpacked(buffer: Any, dtype: DTypeLike, width: int) -> NDArray[Any]:
        return np.frombuffer(buffer, dtype).reshape(width, -1)[:, :count]

    def named(names: Sequence[str | None], places: NDArray[Any]) -> pa.Array:
        if names and names[0] is None and not places.any():
            return pa.nulls(count, pa.string())
        return pa.array(names, pa.string()).take(places)

    agent, task_type, label = unpacked(names, np.int32, 3)
    strategy, has_pick, success, error, attempt = unpacked(codes, np.uint8, 5)
    validity = pa.py_buffer(np.packbits(has_pick, bitorder="little"))
    ends = np.frombuffer(id_ends, np.int64, count + 1)
    pick_ids = pa.Array.from_buffers(
        pa.large_string(), count, [validity, pa.py_buffer(ends), ids[: ends[-1]]]
    )
    return pa.table(
        {
            "pick_id": pick_ids,
            "timestamp": pa.array(unpacked(times, np.int64, 1)[0], pa.timestamp("us", "UTC")),
            "agent": named(agents, agent),
            "task_type": named(task_types, task_type),
            "success": success.view(bool),
            "error": named([None, *ERRORS], error),
            "attempt": attempt.astype(np.int64),
            **{
                name: pa.array(values, from_pandas=True)
                for name, values in zip(_MEASURES, unpacked(measures, np.float64, 3), strict=True)
            },
            "strategy": named(strategies, strategy),
            "variant": named([label and variant_of(label) for label in labels], label),
            **({"starts_task": (attempt == 1) & (has_pick != _SHARES_TASK)} if marks_tasks else {}),
        }
    )


def row_columns(
    piece: pa.Table, now: float, oldest: float
) -> tuple[list[str], list[str], NDArray[np.float64]]:
    """Return the arguments of `Events.rows` for checked outcomes, less those from before `oldest`."""
    packed = np.full((8, len(piece)), np.nan)
    packed[7] = 0
    names = []
    for place, name in enumerate(("agent", "task_type")):
        values = columns.without_views(piece[name]).cast(pa.large_string())
        encoded = pc.dictionary_encode(values.combine_chunks())
        names.append(encoded.dictionary.to_pylist())
        packed[place] = encoded.indices
    for place, name in enumerate(("success", *_MEASURES, "timestamp", "error"), start=2):
        if name in piece.column_names:
            values = piece[name]
            values = columns.seconds(values) if pa.types.is_timestamp(values.type) else values
            packed[place] = values.cast(pa.float64(), safe=False)
    packed[6] = np.where(np.isnan(packed[6]), now, packed[6])
    return names[0], names[1], packed.compress(packed[6] >= oldest, axis=1)
