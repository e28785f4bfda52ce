"""What `ingest` and `rank` return."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from draftpick.reasons import Ranked

if TYPE_CHECKING:
    import pyarrow as pa

_PIECE_ROWS = 1 << 16  # Between pieces Python notices Ctrl-C.


class Ingested(NamedTuple):
    """The rows that were taken, and those left out for being past retention."""

    taken: int
    expired: int

    @property
    def repeated(self) -> bool:
        """Whether nothing was taken because the import's key had been seen."""
        return isinstance(self, IngestedBefore)


class IngestedBefore(Ingested):
    __slots__ = ()


def ranking_table(rows: Sequence[Ranked]) -> "pa.Table":
    import pyarrow as pa

    text, number, count = pa.string(), pa.float64(), pa.int64()
    schema = pa.schema(zip(Ranked._fields, (text, number, number, number, count, count, text), strict=True))
    pieces = [
        pa.table(list(zip(*rows[start : start + _PIECE_ROWS], strict=True)), schema=schema)
        for start in range(0, len(rows), _PIECE_ROWS)
    ]
    return pa.concat_tables(pieces) if pieces else schema.empty_table()
