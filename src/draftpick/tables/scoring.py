"""Runs the native scorer over a table of statistics, and picks its best rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from draftpick._core.tables import Leaders, Scorer
from draftpick.config import Config
from draftpick.tables import TableLike, columns, rules, running

# With fewer, starting the thread and passing the GIL back and forth cost as much as it saves.
_LEAST_ROWS_FOR_A_THREAD = 1_000_000


class _Scored(NamedTuple):
    task_types: list[str]
    type_numbers: NDArray[np.uint32] | None  # 1 for the first of task_types; None without the column
    scores: NDArray[np.float64]


def score(stats: TableLike, config: Config, threads: int | None) -> pa.DoubleArray:
    scores = _score(columns.read_whole(stats, rules.SCORED_COLUMNS), config, threads).scores
    return pa.Array.from_buffers(pa.float64(), len(scores), [None, pa.py_buffer(scores)])


def top_k(stats: TableLike, k: int, config: Config, threads: int | None) -> pa.Table:
    table = columns.read_whole(stats)
    tries = _empty(len(table), np.float64)
    task_types, numbers, scores = _score(table, config, threads, tries)
    with columns.reading():
        table.validate(full=True)  # PyArrow trusts the columns that it takes rows from
    if numbers is None:
        numbers = np.zeros(len(table), np.uint32)
    preferred = _preferred(table, task_types, numbers, config)

    quotas = np.minimum(np.bincount(numbers, minlength=1), min(k, len(table))).astype(np.int64)
    leaders = Leaders(quotas)
    for rows in _pieces(slice(0, len(table)), running.PIECE_ROWS):
        leaders.offer(rows.start, numbers[rows], scores[rows], tries[rows], preferred[rows])

    best, start = np.empty(quotas.sum(), np.int64), 0
    for _, number in sorted(zip(["", *task_types], range(len(quotas)), strict=True)):
        end = start + int(quotas[number])
        for rows in reversed(_pieces(slice(start, end), running.PIECE_ROWS)):
            leaders.pop_worst(number, best[rows])
        start = end
    return columns.with_scores(table, best, scores[best])


def _score(
    table: pa.Table, config: Config, threads: int | None, tries: NDArray[np.float64] | None = None
) -> _Scored:
    threads = running.thread_count(threads)
    scorer = Scorer(config, running.instruction_set())
    scores = _empty(len(table), np.float64)
    if not len(table):
        return _Scored([], None, scores)
    table = columns.conform(table, rules.SCORED_COLUMNS)
    numbers = _empty(len(table), np.uint32) if "task_type" in table.column_names else None

    for rows in _pieces(slice(0, len(table)), running.PIECE_ROWS):
        scorer.survey(columns.checked_slice(table, rows), _part(numbers, rows), _part(tries, rows))
        rules.check_name_counts(0, scorer.type_count())
    scorer.settle()

    for piece in _pieces(slice(0, len(table)), threads * running.PIECE_ROWS):
        shares = [
            slice(piece.start + share.start, piece.start + share.stop)
            for share in running.shares(piece.stop - piece.start, threads, _LEAST_ROWS_FOR_A_THREAD)
        ]
        jobs = [
            partial(scorer.score, columns.checked_slice(table, rows), _part(numbers, rows), scores[rows])
            for rows in shares
        ]
        for rows, bad in zip(shares, running.in_threads(jobs), strict=True):
            if bad >= 0:
                running.refuse_block(table, rows.start + bad, 0, rules.check_statistics)
    with columns.reading("column 'task_type'"):
        return _Scored(scorer.task_types(), numbers, scores)


def _preferred(
    table: pa.Table, task_types: list[str], numbers: NDArray[np.uint32], config: Config
) -> NDArray[np.uint8]:
    """1 for each row whose task type prefers its agent."""
    preferred = np.zeros(len(table), np.uint8)
    if not len(table) or "agent_name" not in table.column_names:
        return preferred
    named = columns.conform(table, rules.AGENT_COLUMN)
    number_of = {name: number for number, name in enumerate(task_types, 1)}
    pairs = {
        (number_of[task_type.type], agent)
        for task_type in config.task_types
        if task_type.type in number_of
        for agent in task_type.preferred_agents
    }
    if pairs:
        agents = columns.without_views(named.column(0)).cast(pa.large_string())
        rows = np.flatnonzero(pc.is_in(agents, pa.array({agent for _, agent in pairs}, agents.type)))
        candidates = zip(numbers[rows].tolist(), agents.take(rows).to_pylist(), strict=True)
        preferred[rows] = [pair in pairs for pair in candidates]
    return preferred


def _empty(count: int, dtype: type[np.generic]) -> NDArray[Any]:
    # Arrow's pool reuses its pages, and touching fresh ones would take longer than scoring.
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype)


def _part(values: NDArray[Any] | None, rows: slice) -> NDArray[Any] | None:
    return None if values is None else values[rows]


def _pieces(rows: slice, size: int) -> list[slice]:
    return [slice(start, min(start + size, rows.stop)) for start in range(rows.start, rows.stop, size)]
