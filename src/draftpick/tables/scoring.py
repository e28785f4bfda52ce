"""The driver of the native scorer, and the choice of a table's best rows."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from draftpick._core.tables import Leaders, Scorer
from draftpick.config import Config
from draftpick.tables import columns, rules, running
from draftpick.tables.inputs import TableLike

# A piece of a wide table has fewer rows, so that threads can share a million of them.
_COLUMNS_OF_A_FULL_PIECE = 4


def score(stats: TableLike, config: Config, threads: int | None) -> pa.DoubleArray:
    _, _, scores = _score(columns.read_whole(stats, rules.scored_columns(config)), config, threads)
    return pa.Array.from_buffers(pa.float64(), len(scores), [None, pa.py_buffer(scores)])


def top_k(stats: TableLike, k: int, config: Config, threads: int | None) -> pa.Table:
    table = columns.read_whole(stats)
    tries = _empty(len(table), np.float64)
    task_types, numbers, scores = _score(table, config, threads, tries)
    columns.check_layout(table)
    if numbers is None:
        numbers = np.zeros(len(table), np.uint32)
    preferred = _preferred(table, task_types, numbers, config)

    leaders = Leaders(len(task_types) + 1, min(k, len(table)))
    for rows in _pieces(0, len(table), running.PIECE_ROWS):
        leaders.offer(rows.start, numbers[rows], scores[rows], tries[rows], preferred[rows])

    sizes = leaders.sizes()
    best, start = np.empty(sum(sizes), np.int64), 0
    for _, number in sorted(zip(["", *task_types], range(len(sizes)), strict=True)):
        end = start + sizes[number]
        for rows in reversed(_pieces(start, end, running.PIECE_ROWS)):
            leaders.pop_worst(number, best[rows])
        start = end
    return columns.with_scores(table, best, scores[best])


def _score(
    table: pa.Table, config: Config, threads: int | None, tries: NDArray[np.float64] | None = None
) -> tuple[list[str], NDArray[np.uint32] | None, NDArray[np.float64]]:
    """Return the task types, each row's place among them from 1 (None without the column), and the scores."""
    threads = running.thread_count(threads)
    scorer = Scorer(config, running.instruction_set())
    scores = _empty(len(table), np.float64)
    if not len(table):
        return [], None, scores
    table = columns.conform(table, rules.scored_columns(config))
    numbers = _empty(len(table), np.uint32) if "task_type" in table.schema.names else None
    size = running.PIECE_ROWS * _COLUMNS_OF_A_FULL_PIECE // max(table.num_columns, _COLUMNS_OF_A_FULL_PIECE)
    pieces = [(rows, columns.checked_slice(table, rows)) for rows in _pieces(0, len(table), size)]

    for rows, piece in pieces:
        scorer.survey(piece, _part(numbers, rows), _part(tries, rows))
        rules.check_name_counts(0, scorer.type_count())
    scorer.settle()

    jobs = [partial(scorer.score, piece, _part(numbers, rows), scores[rows]) for rows, piece in pieces]
    for (rows, piece), bad in zip(pieces, running.in_threads(jobs, threads), strict=True):
        if bad >= 0:
            running.refuse_block(piece, bad, rows.start, rules.check_statistics)
    with columns.reading("column 'task_type'"):
        return scorer.task_types(), numbers, scores


def _preferred(
    table: pa.Table, task_types: list[str], numbers: NDArray[np.uint32], config: Config
) -> NDArray[np.uint8]:
    """Return 1 for each row whose task type prefers its agent."""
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


def _pieces(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
