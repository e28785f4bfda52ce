"""The tables that have a row for each agent: a ranking, and the pool's health."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from draftpick._base.records import Health
from draftpick.limits import LATEST_TIME
from draftpick.reasons import Ranked

_PIECE_ROWS = 1 << 16  # Between pieces Python notices Ctrl-C.


def ranking_table(rows: Sequence[Ranked]) -> pa.Table:
    text, number, count = pa.string(), pa.float64(), pa.int64()
    schema = pa.schema(zip(Ranked._fields, (text, number, number, number, count, count, text), strict=True))
    pieces = [
        pa.table(list(zip(*rows[start : start + _PIECE_ROWS], strict=True)), schema=schema)
        for start in range(0, len(rows), _PIECE_ROWS)
    ]
    return pa.concat_tables(pieces) if pieces else schema.empty_table()


def packed_ranking_table(numbers: bytes, *texts: tuple[bytes, bytes]) -> pa.Table:
    exploitation, exploration, *counts = np.frombuffer(numbers).reshape(-1, 4).T
    agents, reasons = (
        pa.Array.from_buffers(pa.large_string(), len(exploration), [None, *map(pa.py_buffer, buffers)])
        for buffers in texts
    )
    columns = [agents.cast(pa.string()), exploitation + exploration, exploitation, exploration]
    columns += [*(count.astype(np.int64) for count in counts), reasons.cast(pa.string())]
    return pa.table(columns, Ranked._fields)


def health_table(rows: Sequence[Health]) -> pa.Table:
    text, time = pa.string(), pa.timestamp("us", "UTC")
    columns = {}
    for place, kind in enumerate((text, text, text, time, time, pa.int64(), pa.float64())):
        values: list[Any] = [row[place] for row in rows]
        if kind == time:
            values = [None if each is None else round(min(each, LATEST_TIME) * 1e6) for each in values]
        columns[Health._fields[place]] = pa.array(values, kind)
    return pa.table(columns)
