"""The driver of the native grouper, over a table of outcomes."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from draftpick._core.tables import Grouper
from draftpick.tables import columns, rules, running
from draftpick.tables.inputs import TableLike

# Each thread has sums of its own to merge at the end, which these limits keep small beside its work.
_LEAST_ROWS_FOR_A_THREAD = 250_000
_MOST_THREADS = 8


def names(grouper: Grouper) -> tuple[list[str], list[str]]:
    """Return the agents and the task types."""
    with columns.reading("column 'agent'"):
        agents = grouper.agents()
    with columns.reading("column 'task_type'"):
        return agents, grouper.task_types()


def group(
    outcomes: TableLike,
    now: float,
    days: int,
    decay: float | None,
    threads: int | None,
    keep: Callable[[pa.Table], None] | None = None,
) -> Grouper:
    """Sum the outcomes of the last `days` days by pair; with no `decay`, by pair and day.

    `keep` is given each piece of the table once that is checked.
    """
    new = partial(Grouper, now, days, decay, running.instruction_set())
    threads = min(running.thread_count(threads), _MOST_THREADS)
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
        if keep is not None:
            keep(piece)
    while len(groupers) > 1:
        groupers[0].absorb(groupers.pop())
    rules.check_name_counts(*groupers[0].name_counts())
    return groupers[0]


def _shares(rows: int, threads: int) -> list[slice]:
    """Split the rows evenly, among as many threads as have enough to do."""
    count = max(1, min(threads, rows // _LEAST_ROWS_FOR_A_THREAD))
    return [slice(rows * index // count, rows * (index + 1) // count) for index in range(count)]
