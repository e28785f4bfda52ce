"""Statistics, scores and rankings over Arrow columns, read in place.

draftpick.tables hands these classes a table one piece at a time. That keeps each call short enough for
Ctrl-C, and lets threads take a piece each. A call returns -1, or the first row of a block that holds a
bad value; Python then finds the value and words the error.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.errno cimport ENOMEM
from libc.math cimport NAN, log, pow, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy, memset, strcmp

from lib.memory cimport prefer_huge_pages
from lib.sums cimport BAD_REQUEST, MOST_ERRORS, RATE_LIMIT, Day, DayRow, Summary, day_of

from draftpick import limits

include "tables/base.pxi"
include "tables/columns.pxi"
include "tables/strings.pxi"
include "tables/names.pxi"
include "tables/days.pxi"
include "tables/keys.pxi"
include "tables/groups.pxi"
include "tables/scores.pxi"
include "tables/best.pxi"


def blank_structs():
    """Return a DayRow and a Summary, each in a buffer whose format tells NumPy its layout."""
    cdef DayRow[1] day_row
    cdef Summary[1] summary
    memset(day_row, 0, sizeof(day_row))
    memset(summary, 0, sizeof(summary))
    cdef DayRow[::1] day_rows = day_row
    cdef Summary[::1] summaries = summary
    return day_rows.copy(), summaries.copy()
