"""What a store remembers of its imports beside the history, within a fixed size."""

from collections.abc import Sequence
from functools import reduce

import msgspec

from draftpick import limits
from draftpick.files.fingerprints import PRINT


class Receipt(msgspec.Struct, array_like=True):
    """One import. Times are in epoch microseconds."""

    count: int  # of the file's rows
    digest: int  # the sum of their hashes
    horizon: int  # Older rows were left out, being past retention.
    start: int  # The rows that were taken happened from `start` up to `end`.
    end: int
    newest: int
    listed: bytes | None  # Their fingerprints; None if only the history has them.
    sequence: int = 0  # a hash of the file's rows in order, with their descriptions; 0 if unknown
    origin: int = 0  # of its bytes, however they were read; 0 if unknown
    reading: int = 0  # of the options that it was read with
    landmarks: tuple[int, ...] = ()  # as `Outline` gives them


def merged(older: Receipt, newer: Receipt) -> Receipt:
    """Return a receipt for the rows that both took, which knows the newer one's file."""
    return msgspec.structs.replace(
        newer,
        horizon=min(older.horizon, newer.horizon),
        start=min(older.start, newer.start),
        end=max(older.end, newer.end),
        newest=max(older.newest, newer.newest),
        listed=None if older.listed is None or newer.listed is None else older.listed + newer.listed,
    )


def encode(receipts: Sequence[Receipt]) -> bytes:
    """Encode receipts, given oldest first. Past the limits the oldest are merged, and lose their lists."""
    surplus = max(len(receipts) - limits.MAX_REMEMBERED_IMPORTS, 0)
    kept = [reduce(merged, receipts[: surplus + 1]), *receipts[surplus + 1 :]]
    room = limits.MAX_REMEMBERED_ROWS * PRINT.itemsize
    for receipt in reversed(kept):
        if len(receipt.listed or b"") > room:
            receipt.listed = None
        room -= len(receipt.listed or b"")
    return msgspec.msgpack.encode(kept)


def decode(encoded: bytes | None, horizon: int) -> list[Receipt]:
    """Decode the receipts with an outcome that still counts."""
    receipts = msgspec.msgpack.decode(encoded, type=list[Receipt]) if encoded else []
    return [receipt for receipt in receipts if receipt.newest >= horizon]
