"""The history as a table, and a table's outcomes as rows for the history."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from draftpick.reasons import variant_of
from draftpick.tables import columns

_MEASURES = ("duration", "quality", "cost")


def history_table(packed: tuple[Any, ...]) -> pa.Table:
    """Make the table of what `View.rows` gave."""
    (agents, task_types, labels, strategies), size, count, numbers, codes, id_ends, ids = packed
    time, *measures = np.frombuffer(numbers, np.float64, 4 * size).reshape(4, size)[:, :count]
    agent, task_type, label, strategy, success, has_pick = np.frombuffer(codes, np.int32, 6 * size).reshape(
        6, size
    )[:, :count]
    validity = pa.py_buffer(np.packbits(has_pick, bitorder="little"))
    pick_ids = pa.Array.from_buffers(pa.large_string(), count, [validity, *map(pa.py_buffer, (id_ends, ids))])

    def named(names: Sequence[str | None], places: NDArray[np.int32]) -> pa.Array:
        return pa.array(names, pa.string()).take(places)

    return pa.table(
        {
            "pick_id": pick_ids,
            # Rounded down, so that a row's own timestamp takes it in as `since`.
            "timestamp": pa.array(_microseconds(time), pa.timestamp("us", "UTC")),
            "agent": named(agents, agent),
            "task_type": named(task_types, task_type),
            "success": success.astype(bool),
            "error": pa.nulls(count, pa.string()),
            "attempt": np.ones(count, np.int64),
            **{
                name: pa.array(values, from_pandas=True)
                for name, values in zip(_MEASURES, measures, strict=True)
            },
            "strategy": named(strategies, strategy),
            "variant": named([label and variant_of(label) for label in labels], label),
        }
    )


def _microseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    nearest = np.rint(seconds * 1e6)
    return np.asarray(nearest - (nearest / 1e6 > seconds), np.int64)


def row_columns(
    piece: pa.Table, now: float, oldest: float
) -> tuple[list[str], list[str], NDArray[np.float64]]:
    """Return the arguments of `Events.rows` for checked outcomes, less those from before `oldest`."""
    packed = np.full((7, len(piece)), np.nan)
    names = []
    for place, name in enumerate(("agent", "task_type")):
        values = columns.without_views(piece[name]).cast(pa.large_string())
        encoded = pc.dictionary_encode(values.combine_chunks())
        names.append(encoded.dictionary.to_pylist())
        packed[place] = encoded.indices
    for place, name in enumerate(("success", *_MEASURES, "timestamp"), start=2):
        if name in piece.column_names:
            values = piece[name]
            values = columns.seconds(values) if pa.types.is_timestamp(values.type) else values
            packed[place] = values.cast(pa.float64(), safe=False)
    packed[6] = np.where(np.isnan(packed[6]), now, packed[6])
    return names[0], names[1], np.ascontiguousarray(packed[:, packed[6] >= oldest])
