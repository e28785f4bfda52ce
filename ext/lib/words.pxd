# Numbers, times and scores as ASCII. Each function writes at `at`, and returns where it ended.

from cpython.conversion cimport PyOS_double_to_string
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, fabs, rint, signbit
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, strlen


cdef enum:
    LONGEST_WORDS = 800  # that one call writes: a score's reason, with two terms of 309 digits


cdef inline char* spell(char* at, const char* text) noexcept:
    memcpy(at, text, strlen(text))
    return at + strlen(text)


cdef inline char* spell_padded(char* at, uint64_t number, int width) noexcept:
    cdef int i
    for i in range(width):
        at[width - 1 - i] = <char>(48 + number % 10)
        number //= 10
    return at + width


cdef inline char* spell_count(char* at, uint64_t number) noexcept:
    cdef int width = 1
    cdef uint64_t rest = number
    while rest >= 10:
        rest //= 10
        width += 1
    return spell_padded(at, number, width)


cdef inline char* spell_with_commas(char* at, uint64_t number) noexcept:
    if number < 1000:
        return spell_count(at, number)
    return spell_padded(spell(spell_with_commas(at, number // 1000), b","), number % 1000, 3)


cdef inline char* spell_thousandths(char* at, double number) except NULL:
    """Write what the format `.3f` gives."""
    cdef double scaled = fabs(number) * 1000, rounded = rint(scaled)
    cdef char* exact
    if scaled < 1e9 and fabs(scaled - rounded) < 0.4999:  # Nearer a tie, the product's own rounding matters.
        at = spell_count(spell(at, b"-") if signbit(number) else at, <uint32_t>rounded // 1000)
        return spell_padded(spell(at, b"."), <uint32_t>rounded % 1000, 3)
    exact = PyOS_double_to_string(number, b"f", 3, 0, NULL)
    at = spell(at, exact)
    PyMem_Free(exact)
    return at


cdef inline char* spell_date(char* at, uint32_t days_since_1970) noexcept:
    # Howard Hinnant's civil_from_days, in which a year begins in March and an era has 400 years.
    cdef uint32_t era = (days_since_1970 + 719468) // 146097, day = (days_since_1970 + 719468) % 146097
    cdef uint32_t year = (day - day // 1460 + day // 36524 - day // 146096) // 365
    day -= 365 * year + year // 4 - year // 100
    cdef uint32_t month = (5 * day + 2) // 153
    at = spell(spell_padded(at, 400 * era + year + (month >= 10), 4), b"-")
    at = spell(spell_padded(at, (month + 2) % 12 + 1, 2), b"-")
    return spell_padded(at, day - (153 * month + 2) // 5 + 1, 2)


cdef inline char* spell_time(char* at, double epoch_seconds) noexcept:
    """Write a time of the years 1970 to 9999 in UTC, as `datetime.isoformat` does."""
    cdef int64_t whole = <int64_t>epoch_seconds  # apart, as a double has too few digits for both
    cdef uint64_t microseconds = whole * 1000000 + <int64_t>rint((epoch_seconds - whole) * 1e6)
    cdef uint64_t seconds = microseconds // 1000000
    at = spell(spell_date(at, <uint32_t>(seconds // 86400)), b"T")
    at = spell(spell_padded(at, seconds // 3600 % 24, 2), b":")
    at = spell(spell_padded(at, seconds // 60 % 60, 2), b":")
    at = spell_padded(at, seconds % 60, 2)
    if microseconds % 1000000:
        at = spell_padded(spell(at, b"."), microseconds % 1000000, 6)
    return spell(at, b"+00:00")


cdef inline char* spell_score(
    char* at, bint is_adaptive, double exploitation, double exploration, uint64_t tries
) except NULL:
    """Write the reason for a score."""
    if exploration == INFINITY:
        at = spell_tries(spell(at, b"forced exploration: "), tries)
        if is_adaptive:
            return spell(at, b" so far; it is new, or may have recovered from a fall")
        return spell(at, b" so far, under minimum_attempts")
    at = spell_thousandths(at, exploitation)
    at = spell(at, b" expected + ") if is_adaptive else spell(at, b" earned + ")
    return spell_tries(spell(spell_thousandths(at, exploration), b" exploration bonus, after "), tries)


cdef inline char* spell_tries(char* at, uint64_t tries) noexcept:
    return spell(at, b"1 try") if tries == 1 else spell(spell_with_commas(at, tries), b" tries")
