"""How the native core is run: on which instruction set, and in how many threads."""

import operator
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn, TypeVar

import pyarrow as pa

from draftpick._base import checks
from draftpick._core.tables import BLOCK, instruction_sets
from draftpick.errors import InvalidValue
from draftpick.tables.columns import python_rows
from draftpick.tables.rules import Row

T = TypeVar("T")

# The most rows in one native call. Between calls Python notices Ctrl-C.
PIECE_ROWS = 1 << 20

_INSTRUCTION_SETS = instruction_sets()


def instruction_set() -> str:
    """Return the best instruction set that the processor has, unless the environment forces another."""
    name = os.environ.get("DRAFTPICK_INSTRUCTION_SET") or _INSTRUCTION_SETS[0]
    if name not in _INSTRUCTION_SETS:
        raise InvalidValue(
            f"DRAFTPICK_INSTRUCTION_SET is {name!r}, but this machine offers {', '.join(_INSTRUCTION_SETS)}"
        )
    return name


def thread_count(threads: int | None) -> int:
    return int(pa.cpu_count()) if threads is None else checks.count(threads, "threads", 1)


def in_threads(jobs: Sequence[Callable[[], T]], threads: int) -> list[T]:
    """Run the jobs, and return their results. An error or Ctrl-C cancels those that have not begun."""
    if min(threads, len(jobs)) == 1:
        return [job() for job in jobs]
    with ThreadPoolExecutor(threads, thread_name_prefix="draftpick") as pool:
        return list(pool.map(operator.call, jobs))


def refuse_block(piece: pa.Table, start: int, first_row: int, check: Callable[[Row, int], None]) -> NoReturn:
    """Raise the error for the block at `start`, which the native core found bad."""
    for number, row in enumerate(python_rows(piece.slice(start, BLOCK)), first_row + start):
        check(row, number)
    raise InvalidValue(f"the table changed while it was read, near row {first_row + start}")
