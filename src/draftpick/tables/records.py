"""The structs of ext/lib/sums.pxd as NumPy records, and records as columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from draftpick._core.tables import blank_structs

Columns = dict[str, NDArray[Any]]

_RECORDS_IN_CACHE = 2048


def _flat_dtype(struct: Any) -> np.dtype[np.void]:
    """Return a struct's dtype, with the fields of its nested Day in place of it."""
    nested = np.asarray(struct).dtype.descr
    return np.dtype(
        [part for field in nested for part in (field[1] if isinstance(field[1], list) else [field])]
    )


DAY_ROW, SUMMARY = map(_flat_dtype, blank_structs())


def columns_of(records: NDArray[np.void], indices: NDArray[np.intp]) -> Columns:
    """Return the records at `indices` as columns. Copying field by field would fetch each many times."""
    columns = {name: np.empty(len(indices), records.dtype[name]) for name in records.dtype.names or ()}
    for start in range(0, len(indices), _RECORDS_IN_CACHE):
        part = slice(start, start + _RECORDS_IN_CACHE)
        some = records.take(indices[part])
        for name, column in columns.items():
            column[part] = some[name]
    return columns
