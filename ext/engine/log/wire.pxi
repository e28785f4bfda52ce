# The primitives of the event format: varints, little-endian doubles and UTF-8 text.

cdef class Output:
    cdef unsigned char* data
    cdef size_t size, capacity

    def __dealloc__(self):
        PyMem_RawFree(self.data)

    @cython.final
    cdef inline unsigned char* room_for(self, size_t size) except NULL:
        # With room to start with for a whole id or event, which would otherwise grow a few bytes at a time.
        self.data = <unsigned char*>grown(self.data, &self.capacity, max(self.size + size, <size_t>128), 1)
        return self.data + self.size

    @cython.final
    cdef inline int put(self, uint64_t number) except -1:
        cdef unsigned char* end = write_varint(self.room_for(10), number)
        self.size = end - self.data
        return 0

    @cython.final
    cdef inline int put_raw(self, const void* source, size_t size) except -1:
        memcpy(self.room_for(size), source, size)
        self.size += size
        return 0

    @cython.final
    cdef inline int put_double(self, double number) except -1:
        return self.put_raw(&number, sizeof(double))

    @cython.final
    cdef int put_bytes(self, bytes value) except -1:
        self.put(len(value))
        return self.put_raw(<const char*>value, len(value))

    @cython.final
    cdef inline int put_text(self, str text) except -1:
        cdef Py_ssize_t size
        cdef const char* utf8 = PyUnicode_AsUTF8AndSize(text, &size)
        self.put(size)
        return self.put_raw(utf8, size)

    @cython.final
    cdef bytes written(self):
        return self.data[:self.size] if self.size else b""


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Input:
    """A reader of what Output wrote. Anything out of bounds or out of range is a StoreError."""

    cdef bytes source
    cdef const unsigned char* at
    cdef const unsigned char* end

    def __cinit__(self, bytes source not None):
        self.source = source
        self.at = source
        self.end = self.at + len(source)

    cdef inline const unsigned char* get_raw(self, uint64_t size) except NULL:
        if size > <uint64_t>(self.end - self.at):
            damaged("it ends early")
        self.at += size
        return self.at - size

    cdef inline int narrow(self) except -1:
        """Read a length, and end there. The caller keeps the former end."""
        cdef uint64_t size = self.get()
        self.at = self.get_raw(size)
        self.end = self.at + size
        return 0

    cdef inline uint64_t get_u64(self) except? 0xFFFFFFFFFFFFFFFFULL:
        cdef uint64_t number
        memcpy(&number, self.get_raw(sizeof(uint64_t)), sizeof(uint64_t))
        return number

    cdef inline uint64_t get(self, uint64_t most=UINT64_MAX) except? 0xFFFFFFFFFFFFFFFFULL:
        if self.at < self.end and self.at[0] < 0x80 and self.at[0] <= most:
            self.at += 1
            return (self.at - 1)[0]
        return self.get_long(most)

    cdef uint64_t get_long(self, uint64_t most) except? 0xFFFFFFFFFFFFFFFFULL:
        cdef uint64_t number = 0, byte = 0x80
        cdef const unsigned char* at = self.at
        cdef int shift = 0
        while byte & 0x80 and shift < 64:
            if at >= self.end:
                damaged("it ends early")
            byte, at = at[0], at + 1
            number |= (byte & 0x7F) << shift
            shift += 7
        self.at = at
        if number > most or byte & 0x80:
            damaged("a number is out of range")
        return number

    cdef inline double get_double(self, double least, double most) except? -1:
        cdef double number
        memcpy(&number, self.get_raw(sizeof(double)), sizeof(double))
        if not least <= number <= most:
            damaged("a number is out of range")
        return number

    cdef inline double get_time(self) except? -1:
        return self.get_double(EARLIEST, LATEST)

    cdef bytes get_bytes(self):
        cdef uint64_t size = self.get()
        return self.get_raw(size)[:size]

    cdef str get_text(self):
        cdef uint64_t size = self.get()
        try:
            return (<const char*>self.get_raw(size))[:size].decode()
        except UnicodeDecodeError:
            damaged("a name is not UTF-8")


cdef int damaged(str cause) except -1:
    raise StoreError(f"the log is damaged: {cause}")


cdef uint64_t random_bits() except? 0:
    return int.from_bytes(urandom(8), "little")
