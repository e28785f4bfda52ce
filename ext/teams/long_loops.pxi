# What a loop over a large pool needs.

cdef extern from "Python.h":
    int PyGC_Disable()
    int PyGC_Enable()

cdef enum:
    ROWS_AT_ONCE = 1024  # a millisecond or two

cdef bint HAS_GIL = "free-threading" not in sys.version


@cython.final
@cython.internal
cdef class LongLoop:
    """A block that makes rows. If they are many it holds the garbage collector, which saves half the time.

    No other thread should find the collector off, or its own `gc.disable()` would be undone. So the block
    calls no Python code but a user's clock, and lets the collector go whenever it lets others in.
    """

    cdef bint is_long, was_on

    def __cinit__(self, Py_ssize_t rows):
        self.is_long = rows > ROWS_AT_ONCE

    def __enter__(self):
        self.hold()

    def __exit__(self, kind, error, trace):
        self.release()

    cdef void hold(self) noexcept:
        self.was_on = self.is_long and HAS_GIL and PyGC_Disable()

    cdef void release(self) noexcept:
        if self.was_on:
            self.was_on = False
            PyGC_Enable()

    cdef int let_others_in(self, size_t step) except -1:
        """Give other threads and Ctrl-C a turn, every so many steps."""
        if step % ROWS_AT_ONCE == ROWS_AT_ONCE - 1:
            self.release()
            with nogil:
                pass
            PyErr_CheckSignals()
            self.hold()
        return 0
