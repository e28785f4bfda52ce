# What a loop over a large pool needs.

cdef extern from "Python.h":
    int PyGC_Disable()
    int PyGC_Enable()

cdef enum:
    ROWS_AT_ONCE = 1024  # a millisecond or two


@cython.final
@cython.internal
cdef class without_collections:
    """A block that holds the garbage collector if it is to make many rows, as that takes half the time."""

    cdef bint is_long, was_on

    def __cinit__(self, Py_ssize_t rows):
        self.is_long = rows > ROWS_AT_ONCE

    def __enter__(self):
        self.was_on = self.is_long and PyGC_Disable()

    def __exit__(self, kind, error, trace):
        if self.was_on:
            PyGC_Enable()


cdef int let_others_in(size_t step) except -1:
    """Give other threads and Ctrl-C a turn, every so many steps of a long loop."""
    if step % ROWS_AT_ONCE == ROWS_AT_ONCE - 1:
        with nogil:
            pass
        PyErr_CheckSignals()
    return 0
