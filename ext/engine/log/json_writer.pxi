# JSON, written straight into a buffer: building objects for an encoder would cost more than a pick does.

cdef object json_library():
    """Return `msgspec.json`, which is imported on first use, since that takes longer than a pick."""
    from msgspec import json
    return json


@cython.final
cdef class JsonWriter(Output):
    """A buffer of JSON. Fractions and text that needs escapes are left to msgspec, in one call at the end."""

    cdef list deferred  # a value for each zero byte in the buffer
    cdef Output scratch

    def __cinit__(self):
        self.deferred, self.scratch = [], Output()

    cdef inline char* cursor(self) except NULL:
        """Return where to write up to LONGEST_WORDS bytes. Pass their end to `move_to`."""
        return <char*>self.room_for(LONGEST_WORDS)

    cdef inline void move_to(self, char* end) noexcept:
        self.size = end - <char*>self.data

    cdef inline int literal(self, const char* json) except -1:
        return self.put_raw(json, strlen(json))

    cdef inline int defer(self, value) except -1:
        self.deferred.append(value)
        return self.put(0)

    cdef inline int flag(self, bint value) except -1:
        return self.literal(b"true") if value else self.literal(b"false")

    cdef inline int count(self, uint64_t value) except -1:
        self.move_to(spell_count(self.cursor(), value))
        return 0

    cdef int number(self, double value) except -1:
        """Write a float, or null for NaN."""
        if isnan(value):
            return self.literal(b"null")
        if signbit(value) or value >= 1e15 or value != <double><int64_t>value:
            return self.defer(value)
        self.count(<int64_t>value)
        return self.literal(b".0")

    cdef int time(self, double epoch_seconds) except -1:
        self.move_to(spell(spell_time(spell(self.cursor(), b'"'), epoch_seconds), b'"'))
        return 0

    cdef int text(self, str value) except -1:
        """Write a string, with `?` for a lone surrogate; or null for None."""
        if value is None:
            return self.literal(b"null")
        if not is_plain(value):
            return self.defer(value.encode("utf-8", "replace").decode())
        self.literal(b'"')
        put_characters(self, value)
        return self.literal(b'"')

    cdef bytes finish(self):
        """Return all that was written, and start anew."""
        cdef bytes values = json_library().Encoder().encode_lines(self.deferred)
        cdef Py_ssize_t count = len(self.deferred), length
        cdef bytes whole = PyBytes_FromStringAndSize(NULL, self.size + len(values) - 2 * count)
        cdef char* at = whole
        cdef const char* value = values
        cdef const char* rest = self.cursor() - self.size
        for _ in range(count):
            length = strlen(rest)
            memcpy(at, rest, length)
            at, rest = at + length, rest + length + 1
            length = strchr(value, b"\n") - value
            memcpy(at, value, length)
            at, value = at + length, value + length + 1
        memcpy(at, rest, <char*>self.data + self.size - rest)
        self.size, self.deferred = 0, []
        return whole


cdef inline bint is_plain(str text) noexcept:
    """Return whether text is ASCII that JSON needs no escape for."""
    cdef const unsigned char* characters = <const unsigned char*>PyUnicode_DATA(text)
    cdef Py_ssize_t i
    if PyUnicode_KIND(text) != 1:
        return False
    for i in range(PyUnicode_GET_LENGTH(text)):
        if not 32 <= characters[i] < 127 or characters[i] in b'"\\':
            return False
    return True


cdef inline int put_characters(Output out, str text) except -1:
    cdef Py_ssize_t size
    cdef const char* utf8 = PyUnicode_AsUTF8AndSize(text, &size)
    return out.put_raw(utf8, size)


def iso_time(double epoch_seconds):
    """Return a time in ISO 8601, in UTC."""
    cdef char[LONGEST_WORDS] words
    if not EARLIEST <= epoch_seconds <= LATEST:
        raise InvalidValue(f"{epoch_seconds} is not a time of the years 1970 to 9999")
    return words[:spell_time(words, epoch_seconds) - words].decode("ascii")
