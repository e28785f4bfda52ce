"""A store's memory of its imports, within a fixed size.

A receipt knows its file whole, by a digest that is a sum over rows: it ignores their order, and one
running sum gives the digest of every prefix. While there is room, it also lists the rows that were taken.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from draftpick import limits
from draftpick.files.fingerprints import NO_TIME, PRINT, Hashes, Mask, Prints, time_span


class Receipt(msgspec.Struct, array_like=True, frozen=True):
    count: int  # of the file's rows
    digest: int
    # Times are in epoch microseconds. The last three and the list are of the rows that were taken.
    horizon: int  # Older rows were left out, being past retention.
    start: int
    end: int
    newest: int
    listed: bytes | None

    @classmethod
    def of(cls, file: Prints, taken: Prints, horizon: int) -> Self:
        starts, ends = time_span(taken)
        newest = taken["time"].max()
        listed = taken.tobytes() if len(taken) <= limits.MAX_REMEMBERED_ROWS else None
        digest = int(file["row"].sum())
        return cls(len(file), digest, horizon, int(starts.min()), int(ends.max()), int(newest), listed)

    def absorbing(self, other: "Receipt") -> "Receipt":
        """Return this receipt, answering for the rows that the other took too."""
        return msgspec.structs.replace(
            self,
            horizon=min(self.horizon, other.horizon),
            start=min(self.start, other.start),
            end=max(self.end, other.end),
            newest=max(self.newest, other.newest),
            listed=None if self.listed is None or other.listed is None else self.listed + other.listed,
        )


def encode(receipts: Sequence[Receipt]) -> bytes:
    """Encode receipts, given oldest first. Past the limits the oldest are merged, and lose their lists."""
    surplus = max(len(receipts) - limits.MAX_REMEMBERED_IMPORTS, 0)
    kept, room = [], limits.MAX_REMEMBERED_ROWS * PRINT.itemsize
    for receipt in reversed([reduce(_merged, receipts[: surplus + 1]), *receipts[surplus + 1 :]]):
        fits = receipt.listed is not None and len(receipt.listed) <= room
        kept.append(receipt if fits else msgspec.structs.replace(receipt, listed=None))
        room -= len(kept[-1].listed or b"")
    return msgspec.msgpack.encode(kept[::-1])


def decode(encoded: bytes | None, horizon: int) -> list[Receipt]:
    """Decode the receipts with an outcome that still counts."""
    receipts = msgspec.msgpack.decode(encoded, type=list[Receipt]) if encoded else []
    return [receipt for receipt in receipts if receipt.newest >= horizon]


def listed_rows(receipts: Sequence[Receipt]) -> Prints:
    return np.frombuffer(b"".join(receipt.listed or b"" for receipt in receipts), PRINT)


def whole_imports(file: Prints, receipts: Sequence[Receipt]) -> tuple[Mask, list[Receipt], list[Receipt]]:
    """Take earlier files off this one's ends. Return the rows taken then, their receipts, and the others."""
    inside, taken = np.zeros(len(file), np.bool_), np.zeros(len(file), np.bool_)
    found, others = [], list(receipts)
    orders = list(_orders(file)) if others else []
    while matches := [(each, order) for order in orders for each in _prefixes(file["row"][order], others)]:
        receipt, order = max(matches, key=lambda match: match[0].count)
        rows = order[: receipt.count]
        inside[rows], taken[rows] = True, is_within(file[rows], receipt.horizon)
        found.append(receipt)
        others.remove(receipt)
        orders = [order[~inside[order]] for order in orders]
    return taken, found, others


def is_within(prints: Prints, horizon: int) -> Mask:
    within: Mask = (prints["grain"] == NO_TIME) | (prints["time"] >= horizon)
    return within


def _merged(older: Receipt, newer: Receipt) -> Receipt:
    """Merge two receipts, as if their files had been joined."""
    count, digest = older.count + newer.count, (older.digest + newer.digest) % 2**64
    return msgspec.structs.replace(newer.absorbing(older), count=count, digest=digest)


def _prefixes(hashes: Hashes, receipts: Sequence[Receipt]) -> list[Receipt]:
    """Return the receipts whose files these rows begin with."""
    digests = np.cumsum(hashes)
    return [
        each for each in receipts if each.count <= len(digests) and digests[each.count - 1] == each.digest
    ]


def _orders(file: Prints) -> Iterator[NDArray[np.intp]]:
    """Yield the orders in which a log's old rows may come first."""
    rows = np.arange(len(file))
    yield rows
    yield rows[::-1]
    starts, _ = time_span(file)
    if starts.any():
        yield np.argsort(starts, kind="stable")
