# What native code needs of the interpreter and the system.

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint64_t


cdef extern from *:
    """
    #include <time.h>

    /* Before 3.12 any allocation may start a collection, whose finalisers let other threads in. */
    #if PY_VERSION_HEX < 0x030C0000
    static int hold_collector(void) { return PyGC_Disable(); }
    static void release_collector(int was_on) { if (was_on) PyGC_Enable(); }
    #else
    static int hold_collector(void) { return 0; }
    static void release_collector(int was_on) { (void)was_on; }
    #endif

    /* A macro, since GCC drops a call to a function that only prefetches. */
    #ifdef __GNUC__
    #define prefetch(item, size) (__builtin_prefetch(item), __builtin_prefetch((char*)(item) + (size) - 1))
    #else
    #define prefetch(item, size) ((void)(item))
    #endif

    #define thread_number() PyThreadState_GetID(PyThreadState_Get())

    static double system_time(void) {
        struct timespec time;
        timespec_get(&time, TIME_UTC);
        return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    }
    """
    double system_time()
    uint64_t thread_number()  # Unlike the system's id, no later thread gets it, even after a fork.
    void prefetch(const void* item, size_t size)  # its first and last bytes
    int hold_collector()
    void release_collector(int was_on)


cdef enum:
    STEPS_AT_ONCE = 4096  # of a long loop: a millisecond or two
    LOOK_AHEAD = 12       # items between two stages of prefetching


cdef inline int check_signals(size_t step) except -1:
    """Let Ctrl-C stop a long loop every so many steps. A signal's handler is Python code."""
    return PyErr_CheckSignals() if step % STEPS_AT_ONCE == STEPS_AT_ONCE - 1 else 0
