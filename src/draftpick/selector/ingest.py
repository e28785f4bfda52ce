"""Takes a table of outcomes into a selector."""

from collections import deque
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from draftpick import limits, pool
from draftpick._base.records import Ingested, IngestedBefore
from draftpick._core.engine import Events, WritePort
from draftpick.errors import InvalidValue
from draftpick.reasons import STAGE_ENDINGS
from draftpick.tables import TableLike, columns, grouping, rules
from draftpick.tables.history import row_columns

_TAUGHT_AT_ONCE = 1 << 14


class _Latest(deque[pa.Table]):
    """The pieces that hold a table's last rows, since a stream is read once."""

    def __init__(self, rows: int) -> None:
        self._room = rows

    def keep(self, piece: pa.Table) -> None:
        self.append(piece)
        self._room -= len(piece)
        while self._room < 0:
            first = self.popleft()
            self._room += len(first)
            if self._room > 0:
                self.appendleft(first.slice(len(first) - self._room))
                self._room = 0


def ingest(
    port: WritePort,
    outcomes: TableLike,
    events: Events,
    history_limit: int,
    write: Callable[[Events], list[bool]] | None = None,
) -> Ingested:
    """Take the outcomes in one batch with these events, unless a `once` among them stops it."""
    now, days = port.view.now(), port.view.config.retention_days
    oldest = (now // 86400 - days) * 86400
    latest, texts = _Latest(min(history_limit, limits.MAX_INGESTED_HISTORY)), _Latest(limits.MAX_TAUGHT_ROWS)
    outcomes = _prepared(outcomes, texts if port.view.reads_texts else None)
    # There can be nearly as many days as outcomes, so merging would cost what threads save.
    grouper = grouping.group(outcomes, now, days, decay=None, threads=1, keep=latest.keep)
    agents, task_types = grouping.names(grouper)
    port.check_task_types(task_types)
    if agents:
        # An agent that was removed stays out: its history is no reason to pick it again.
        pool.join(port.view, events, agents, may_return=False)
        port.admit(agents)
        events.sums(agents, task_types, bytes(grouper.day_rows()))
        for piece in latest:
            events.rows(*row_columns(piece, now, oldest), now)
    if events and not all((write or port.write)(events)):
        return IngestedBefore(0, 0)
    if texts:
        _teach(port, pa.concat_tables(texts), oldest)
    return Ingested(grouper.taken, grouper.expired)


def _prepared(outcomes: TableLike, texts: _Latest | None) -> pa.RecordBatchReader:
    """Put later attempts under their own task types, and hand the rows with a description to `texts`."""
    with columns.reading():
        wanted = [*rules.OUTCOME_COLUMNS, "attempt", *["description"] * (texts is not None)]
        source = columns.batches(outcomes, wanted)
    schema = source.schema
    has_texts = texts is not None and "description" in schema.names
    has_attempts = {"attempt", "task_type"} <= set(schema.names)
    if has_attempts:
        schema = schema.set(schema.names.index("task_type"), pa.field("task_type", pa.large_string()))

    def prepare(batch: pa.RecordBatch) -> pa.RecordBatch:
        if has_attempts:
            batch = batch.set_column(schema.names.index("task_type"), "task_type", _stages(batch))
        if texts is not None and has_texts:
            with columns.reading("column 'description'"):
                described = batch["description"].cast(pa.large_string())
            texts.keep(pa.table(batch).drop_columns("description").append_column("description", described))
        return batch

    if not (has_attempts or has_texts):
        return source
    return pa.RecordBatchReader.from_batches(schema, map(prepare, filter(len, source)))


def _stages(batch: pa.RecordBatch) -> pa.Array:
    with columns.reading("column 'attempt'"):
        attempts = batch["attempt"].cast(pa.int64()).fill_null(1).to_numpy()
    if attempts.min() < 1:
        raise InvalidValue(f"column 'attempt' has {attempts.min()}; attempts count from 1")
    task_types = columns.conform(pa.table(batch), {"task_type": rules.OUTCOME_COLUMNS["task_type"]})[0]
    task_types = columns.without_views(task_types).cast(pa.large_string()).combine_chunks()
    if attempts.max() == 1:
        return task_types
    endings = pa.array(STAGE_ENDINGS, pa.large_string()).take(np.minimum(attempts, len(STAGE_ENDINGS)) - 1)
    # An empty name stays so, to be refused.
    endings = pc.if_else(pc.equal(pc.binary_length(task_types), 0), task_types, endings)
    return pc.binary_join_element_wise(task_types, endings, pa.scalar("", pa.large_string()))


def _teach(port: WritePort, table: pa.Table, oldest: float) -> None:
    """Have `contextual` learn from rows that have been taken."""
    rows, texts = columns.conform(table, rules.OUTCOME_COLUMNS), table["description"]
    is_lesson = pc.greater(pc.binary_length(texts), 0).fill_null(False).to_numpy()
    if "error" in rows.column_names:
        is_lesson = is_lesson & (rows["error"].to_numpy() == 0)
    if "timestamp" in rows.column_names:
        times = rows["timestamp"]
        times = columns.seconds(times) if pa.types.is_timestamp(times.type) else times
        is_lesson = is_lesson & ~(times.cast(pa.float64(), safe=False).to_numpy() < oldest)
    # Sorted by agent, as results often are, the first agent would stand for all.
    order = np.random.default_rng(0).permutation(np.flatnonzero(is_lesson))
    agents, stages = (columns.without_views(rows[name]) for name in ("agent", "task_type"))
    numbers = np.full((3, len(rows)), np.nan)
    for place, name in enumerate(("success", "quality", "cost")):
        if name in rows.column_names:
            numbers[place] = rows[name].cast(pa.float64(), safe=False)
    for start in range(0, len(order), _TAUGHT_AT_ONCE):
        some = order[start : start + _TAUGHT_AT_ONCE]
        words, names, kinds = (column.take(some).to_pylist() for column in (texts, agents, stages))
        port.teach(words, names, kinds, numbers.take(some, axis=1))
