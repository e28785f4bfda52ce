# On Python 3.14, Ctrl-C just after `with lock` has taken the lock skips its release (CPython issue 148874).

@cython.final
@cython.no_gc
cdef class interrupt_safe_lock:
    """A `with` statement for a lock, which also lets go of it if the statement is abandoned."""

    cdef object lock
    cdef bint is_held

    def __cinit__(self, lock):
        self.lock = lock

    def __enter__(self):
        self.is_held = self.lock.acquire()

    def __exit__(self, kind, error, trace):
        self.is_held = False
        self.lock.release()

    def __dealloc__(self):
        if self.is_held:
            self.lock.release()
