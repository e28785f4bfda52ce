"""The driver of the native grouper, over a table of outcomes."""

from collections.abc import Callable
from functools import partial

from draftpick._core.tables import Grouper
from draftpick.config import Config
from draftpick.tables import columns, rules, running
from draftpick.tables.inputs import TableLike

# Each thread has sums of its own to merge at the end, which these limits keep small beside its work.
_LEAST_ROWS_FOR_A_THREAD = 250_000
_MOST_THREADS = 8


def group_by_pair(outcomes: TableLike, config: Config, now: float, threads: int | None) -> Grouper:
    new = partial(Grouper, now, config.retention_days, config.decay_factor, running.instruction_set())
    return _group(outcomes, now, new, min(running.thread_count(threads), _MOST_THREADS))


def group_by_day(outcomes: TableLike, retention_days: int, now: float) -> Grouper:
    # There can be nearly as many days as outcomes, so merging would cost what threads save.
    return _group(outcomes, now, partial(Grouper, now, retention_days, None, running.instruction_set()), 1)


def names(grouper: Grouper) -> tuple[list[str], list[str]]:
    """Return the agents and the task types."""
    with columns.reading("column 'agent'"):
        agents = grouper.agents()
    with columns.reading("column 'task_type'"):
        return agents, grouper.task_types()


def _group(outcomes: TableLike, now: float, new: Callable[[], Grouper], threads: int) -> Grouper:
    groupers, first_row = [new()], 0
    for piece in columns.read_pieces(outcomes, rules.OUTCOME_COLUMNS, threads * running.PIECE_ROWS):
        shares = _shares(len(piece), threads)
        groupers += [new() for _ in shares[len(groupers) :]]
        jobs = [
            partial(grouper.add, columns.checked_slice(piece, share))
            for grouper, share in zip(groupers, shares, strict=False)
        ]
        for share, bad in zip(shares, running.in_threads(jobs, threads), strict=True):
            if bad >= 0:
                running.refuse_block(
                    piece, share.start + bad, first_row, partial(rules.check_outcome, now=now)
                )
        for grouper in groupers:
            rules.check_name_counts(*grouper.name_counts())
        first_row += len(piece)
    while len(groupers) > 1:
        groupers[0].absorb(groupers.pop())
    rules.check_name_counts(*groupers[0].name_counts())
    return groupers[0]


def _shares(rows: int, threads: int) -> list[slice]:
    """Split the rows evenly, among as many threads as have enough to do."""
    count = max(1, min(threads, rows // _LEAST_ROWS_FOR_A_THREAD))
    return [slice(rows * index // count, rows * (index + 1) // count) for index in range(count)]
