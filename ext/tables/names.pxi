# Columns of names as small integers, numbered in order of first appearance.

cdef enum:
    HEAD = 16     # the bytes of a name that are compared as two words; most names are no longer
    NO_NAME = 0   # an empty slot; also the result for a null, empty, over-long or malformed name
    FAR_AHEAD = 2048  # how many bytes early text is asked for
    VIEW = 16     # the bytes of an Arrow string view
    INLINE = 12   # the longest string that a view holds itself


cdef struct Name:
    uint64_t[2] head   # padded with zeros
    int64_t length
    size_t start       # of the whole name, in the set's text


# From HEAD - n on, this keeps the first n bytes of a head.
cdef uint8_t[2 * HEAD] HEAD_MASKS
memset(HEAD_MASKS, 0xFF, HEAD)


cdef inline uint64_t word_at(const void* address) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, address, sizeof(word))
    return word


cdef inline int32_t int32_at(const void* values, int64_t index) noexcept nogil:
    cdef int32_t value
    memcpy(&value, <const char*>values + index * sizeof(value), sizeof(value))
    return value


cdef inline int64_t offset_at(const void* offsets, int64_t index, bint large) noexcept nogil:
    return <int64_t>word_at(<const char*>offsets + 8 * index) if large else int32_at(offsets, index)


cdef inline uint64_t hash_name(
    uint64_t first, uint64_t second, const char* text, int64_t length
) noexcept nogil:
    cdef uint64_t state = mix(mix(SALT, first) + length, second)
    cdef int64_t at = HEAD
    while at < length:
        state = mix(state, word_at(text + min(at, length - 8)))
        at += 8
    return state


@cython.final
@cython.internal
cdef class Names:
    """A set of names. Each is checked once, when it is first seen."""

    cdef uint32_t* slots   # open addressing, at most a quarter full; each has a name's index plus one
    cdef int shift         # there are 2 ** (64 - shift) slots
    cdef Name* names       # with room for a quarter as many as there are slots
    cdef uint32_t count
    cdef char* text        # the names end to end
    cdef size_t text_size, text_room
    cdef uint32_t* by_entry  # the number of each entry of the batch's dictionary, once a row has used it
    cdef double[BLOCK] entries

    def __cinit__(self):
        self.shift = 64 - 8
        self.grow()

    def __dealloc__(self):
        free(self.slots)
        free(self.text)
        free(self.names)
        free(self.by_entry)

    cdef inline size_t slot_count(self) noexcept nogil:
        return <size_t>1 << (64 - self.shift)

    cdef list to_list(self):
        return [(self.text + name.start)[:name.length].decode() for name in self.names[:self.count]]

    cdef inline int64_t number(self, const char* text, int64_t length, int64_t readable) except -1 nogil:
        # The name's index plus one. `readable` bytes from `text` on may be read, whoever they belong to.
        cdef char[HEAD] padded
        cdef const char* head = text
        if length <= 0 or length > readable:
            return NO_NAME
        if readable < HEAD:
            memset(padded, 0, HEAD)
            head = <const char*>memcpy(padded, text, length)
        # Masking a fixed number of bytes spares a branch on the length, which would be mispredicted.
        cdef const uint8_t* mask = &HEAD_MASKS[HEAD - min(length, <int64_t>HEAD)]
        cdef uint64_t first = word_at(head) & word_at(mask)
        cdef uint64_t second = word_at(head + 8) & word_at(mask + 8)
        cdef size_t at = hash_name(first, second, text, length) >> self.shift
        cdef const Name* name
        while self.slots[at]:
            name = &self.names[self.slots[at] - 1]
            if not ((name.head[0] ^ first) | (name.head[1] ^ second) | <uint64_t>(name.length ^ length)):
                if length <= HEAD or not memcmp(self.text + name.start, text, length):
                    return self.slots[at]
            at = (at + 1) & (self.slot_count() - 1)
        return self.insert(first, second, text, length)

    cdef int64_t insert(
        self, uint64_t first, uint64_t second, const char* text, int64_t length
    ) except -1 nogil:
        cdef int64_t i, characters = 0
        for i in range(length):
            characters += text[i] & 0xC0 != 0x80
        if characters > MAX_NAME_LENGTH or length > 4 * MAX_NAME_LENGTH:
            return NO_NAME
        if self.count == self.slot_count() // 4:
            self.grow()
        if self.text_size + length > self.text_room:
            self.text = <char*>resized(self.text, 2 * (self.text_size + length), 1)
            self.text_room = 2 * (self.text_size + length)
        cdef Name* name = &self.names[self.count]
        name.head[0], name.head[1], name.length, name.start = first, second, length, self.text_size
        memcpy(self.text + name.start, text, length)
        self.text_size += length
        self.place(self.count)
        self.count += 1
        return self.count

    cdef void place(self, uint32_t index) noexcept nogil:
        cdef const Name* name = &self.names[index]
        cdef uint64_t hashed = hash_name(name.head[0], name.head[1], self.text + name.start, name.length)
        cdef size_t at = hashed >> self.shift
        while self.slots[at]:
            at = (at + 1) & (self.slot_count() - 1)
        self.slots[at] = index + 1

    cdef int grow(self) except -1 nogil:
        cdef uint32_t index
        self.names = <Name*>resized(self.names, self.slot_count() // 2, sizeof(Name))
        cdef uint32_t* slots = <uint32_t*>zeroed(2 * self.slot_count(), sizeof(uint32_t))
        free(self.slots)
        self.slots, self.shift = slots, self.shift - 1
        for index in range(self.count):
            self.place(index)
        return 0

    cdef int64_t index_of(self, Names other, uint32_t index) except -1 nogil:
        # Our index for one of another set's names.
        cdef const Name* name = &other.names[index]
        return self.number(other.text + name.start, name.length, other.text_size - name.start) - 1

    cdef int read(self, Stream stream, const Column* column, uint32_t* numbers) except -1 nogil:
        # Writes the number of each name in the stream's block, and marks the stream bad if one has none.
        cdef int64_t i
        cdef bint all_named = True
        if column.index < 0:
            raise ValueError("a column of names is missing")
        cdef const ArrowArray* array = stream.batch.children[column.index]
        if any_null(array, stream.position(array), stream.count):
            memset(numbers, NO_NAME, stream.count * sizeof(uint32_t))
        elif column.format:
            self.read_dictionary(stream, column, array, numbers)
        else:
            self.read_strings(array, column.text_format, stream.position(array), stream.count, numbers)
        stream.prefetch_next(column)
        for i in range(stream.count):
            all_named &= numbers[i] != NO_NAME
        stream.bad |= not all_named
        return 0

    cdef int read_strings(
        self, const ArrowArray* array, char text_format, int64_t start, int64_t count, uint32_t* numbers
    ) except -1 nogil:
        if text_format == c"v":
            return self.read_views(array, start, count, numbers)
        cdef bint large = text_format == c"U"
        cdef const void* offsets = array.buffers[1]
        cdef const char* text = <const char*>array.buffers[2]
        cdef int64_t size = offset_at(offsets, array.offset + array.length, large)
        cdef int64_t i, begin, end
        for i in range(count):
            begin, end = offset_at(offsets, start + i, large), offset_at(offsets, start + i + 1, large)
            numbers[i] = NO_NAME
            if 0 <= begin < end <= size:
                prefetch(text + min(begin + FAR_AHEAD, size))
                numbers[i] = <uint32_t>self.number(text + begin, end - begin, size - begin)
        return 0

    cdef int read_views(
        self, const ArrowArray* array, int64_t start, int64_t count, uint32_t* numbers
    ) except -1 nogil:
        # A view is a length, then the text itself or else a prefix, a buffer and an offset. The text
        # buffers lie between the views and a last buffer that has their sizes.
        cdef const void* sizes = array.buffers[array.n_buffers - 1]
        cdef const char* view
        cdef const char* text
        cdef int64_t i, length, buffer, begin, readable
        for i in range(count):
            view = <const char*>array.buffers[1] + VIEW * (start + i)
            length = int32_at(view, 0)
            text, readable = view + 4, VIEW * (array.offset + array.length - start - i) - 4
            if length > INLINE:
                buffer, begin, readable = int32_at(view, 2), int32_at(view, 3), 0
                if 0 <= buffer < array.n_buffers - 3 and 0 <= begin < offset_at(sizes, buffer, True):
                    text = <const char*>array.buffers[2 + buffer] + begin
                    readable = offset_at(sizes, buffer, True) - begin
            numbers[i] = <uint32_t>self.number(text, length, readable)
        return 0

    cdef int read_dictionary(
        self, Stream stream, const Column* column, const ArrowArray* array, uint32_t* numbers
    ) except -1 nogil:
        # Only entries that a row uses become names.
        cdef const ArrowArray* dictionary = array.dictionary
        cdef int64_t i, entry
        if stream.start == 0:
            free(self.by_entry)
            self.by_entry = NULL
            # Many small batches may share one huge dictionary; a cache for each would be quadratic.
            if dictionary.length <= 4 * stream.batch.length:
                self.by_entry = <uint32_t*>zeroed(dictionary.length, sizeof(uint32_t))
        cdef uint32_t* by_entry = self.by_entry
        stream.kernels.widen(
            column.format, array.buffers[1], stream.position(array), stream.count, self.entries
        )
        if not stream.kernels.all_within(self.entries, dictionary.length - 1, stream.count):
            memset(numbers, NO_NAME, stream.count * sizeof(uint32_t))
            return 0
        for i in range(stream.count):
            entry = <int64_t>self.entries[i]
            numbers[i] = by_entry[entry] if by_entry else NO_NAME
            if numbers[i] == NO_NAME and not any_null(dictionary, dictionary.offset + entry, 1):
                self.read_strings(dictionary, column.text_format, dictionary.offset + entry, 1, &numbers[i])
                if by_entry:
                    by_entry[entry] = numbers[i]
        return 0
