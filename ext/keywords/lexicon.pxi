# The spellings, in a hash table. A filter of their prefixes tells a walk when to stop, so a word of the
# text costs one look at the filter however many spellings there are.

cdef enum:
    MOST_CELLS = 1 << 29
    HEADER = 2  # the cells of a Spelling before its letters
    FILTER_BITS_PER_CELL = 16
    WORDS_AT_ONCE = 256

cdef struct Spelling:  # its letters follow it
    int32_t keyword
    int32_t length

cdef struct Slot:
    uint32_t tag  # of the spelling's hash
    uint32_t start  # the cell of its first letter; 0 in an empty slot

cdef struct Lexicon:
    uint32_t* cells  # the spellings end to end
    Py_ssize_t size, room  # of `cells`
    Py_ssize_t count, longest  # of the spellings
    Slot* slots  # open addressing, so equal spellings are met in the order given
    uint64_t* prefixes  # a bit for each sketch of a prefix
    size_t slot_mask, prefix_mask

cdef struct Walk:
    Py_ssize_t start, end  # the letters walked so far
    Py_ssize_t word  # the one that starts at `end`
    uint64_t hashed
    size_t slot  # the next to try for these letters


cdef inline uint64_t extended(uint64_t hashed, uint32_t letter) noexcept nogil:
    return (hashed + (letter & CODE_POINT) + 1) * 0x9E3779B97F4A7C15ULL


cdef inline uint32_t tag_of(uint64_t hashed) noexcept nogil:
    return <uint32_t>(hashed >> 32)


cdef inline size_t bit_for(
    const Lexicon* lexicon, const uint32_t* prefix, size_t length, uint32_t gap
) noexcept nogil:
    """Return a prefix's bit in the filter, by its length, three of its letters, and the `gap` after it."""
    cdef uint64_t sketch = (prefix[0] & CODE_POINT) | gap | length << 25
    sketch += <uint64_t>(prefix[length // 2] & CODE_POINT) << 8
    sketch += <uint64_t>(prefix[length - 1] & CODE_POINT) << 15
    return sketch * 0x9E3779B97F4A7C15ULL >> 32 & lexicon.prefix_mask


cdef inline bint may_start_spelling(
    const Lexicon* lexicon, const uint32_t* prefix, size_t length
) noexcept nogil:
    cdef size_t bit = bit_for(lexicon, prefix, length, prefix[length] & AFTER_GAP)
    return lexicon.prefixes[bit // 64] >> bit % 64 & 1


cdef inline void add_prefix(Lexicon* lexicon, const uint32_t* prefix, size_t length, uint32_t gap) noexcept:
    cdef size_t bit = bit_for(lexicon, prefix, length, gap)
    lexicon.prefixes[bit // 64] |= 1ULL << bit % 64


cdef size_t mask_for(size_t count) noexcept:
    """Return one less than a power of two that is over `count`."""
    cdef size_t mask = 63
    while mask < count:
        mask = 2 * mask + 1
    return mask


cdef void free_lexicon(Lexicon* lexicon) noexcept:
    free(lexicon.cells)
    free(lexicon.slots)
    free(lexicon.prefixes)


cdef int add_spelling(Lexicon* lexicon, const Letters* letters, int32_t keyword) except -1:
    cdef Py_ssize_t start = lexicon.size + HEADER, end = start + letters.count
    cdef void* cells
    if not letters.count:
        return 0
    if end > lexicon.room:
        cells = realloc(lexicon.cells, 2 * end * sizeof(uint32_t)) if end < MOST_CELLS else NULL
        if not cells:
            raise MemoryError()
        lexicon.cells, lexicon.room = <uint32_t*>cells, 2 * end
    (<Spelling*>(lexicon.cells + lexicon.size))[0] = Spelling(keyword, <int32_t>letters.count)
    memcpy(lexicon.cells + start, letters.items, letters.count * sizeof(uint32_t))
    lexicon.size = end
    lexicon.count += 1
    lexicon.longest = max(lexicon.longest, letters.count)
    return 0


cdef inline const Spelling* spelling_at(const Lexicon* lexicon, size_t start) noexcept nogil:
    return <const Spelling*>(lexicon.cells + start - HEADER)


cdef int index_spellings(Lexicon* lexicon) except -1:
    """Build the hash tables. Call it once, after the last `add_spelling`."""
    cdef Py_ssize_t place, end, start = HEADER
    cdef uint64_t hashed
    cdef size_t at
    lexicon.slot_mask = mask_for(2 * lexicon.count)
    lexicon.prefix_mask = mask_for(<size_t>lexicon.size * FILTER_BITS_PER_CELL)
    lexicon.slots = <Slot*>allocate(lexicon.slot_mask + 1, sizeof(Slot))
    lexicon.prefixes = <uint64_t*>allocate(lexicon.prefix_mask // 64 + 1, sizeof(uint64_t))
    while start < lexicon.size:
        hashed, end = 0, start + spelling_at(lexicon, start).length
        for place in range(start, end):
            hashed = extended(hashed, lexicon.cells[place])
            add_prefix(lexicon, lexicon.cells + start, place + 1 - start, 0)
            if place + 1 == end or lexicon.cells[place + 1] & AFTER_GAP:  # Only here may the text have a gap.
                add_prefix(lexicon, lexicon.cells + start, place + 1 - start, AFTER_GAP)
        at = tag_of(hashed) & lexicon.slot_mask
        while lexicon.slots[at].start:
            at = (at + 1) & lexicon.slot_mask
        lexicon.slots[at] = Slot(tag_of(hashed), <uint32_t>start)
        start = end + HEADER
    return 0


cdef inline Walk walk_from(const Letters* letters, Py_ssize_t word) noexcept nogil:
    return Walk(letters.starts[word], letters.starts[word], word, 0, 0)


cdef inline bint advance(const Lexicon* lexicon, const Letters* letters, Walk* walk) noexcept nogil:
    """Walk to the next end of a word, or return False when no spelling goes that far."""
    if walk.word == letters.words:
        return False
    cdef Py_ssize_t place, end = letters.starts[walk.word + 1]
    if not may_start_spelling(lexicon, letters.items + walk.start, end - walk.start):
        return False
    if end - walk.start > lexicon.longest:
        return False
    for place in range(walk.end, end):
        walk.hashed = extended(walk.hashed, letters.items[place])
    walk.end, walk.word, walk.slot = end, walk.word + 1, tag_of(walk.hashed)
    return True


cdef inline bint fits(const uint32_t* text, const uint32_t* spelled, Py_ssize_t length) noexcept nogil:
    """Return whether the letters are the same, and the spelling has every gap that is inside the text."""
    cdef uint32_t faults = (text[0] ^ spelled[0]) & CODE_POINT
    cdef Py_ssize_t place
    for place in range(1, length):
        faults |= (text[place] ^ spelled[place]) & (CODE_POINT | text[place] & AFTER_GAP)
    return not faults


cdef inline int32_t next_keyword(const Lexicon* lexicon, const Letters* letters, Walk* walk) noexcept nogil:
    """Return the keyword of the next spelling that fits the letters walked, or -1."""
    cdef const Spelling* spelling
    cdef Slot slot
    while True:
        slot = lexicon.slots[walk.slot & lexicon.slot_mask]
        if not slot.start:
            return -1
        walk.slot += 1
        spelling = spelling_at(lexicon, slot.start)
        if slot.tag == tag_of(walk.hashed) and spelling.length == walk.end - walk.start:
            if fits(letters.items + walk.start, lexicon.cells + slot.start, spelling.length):
                return spelling.keyword


cdef size_t list_likely(
    const Lexicon* lexicon, const Letters* letters, size_t first, uint32_t* likely
) noexcept nogil:
    """List the words from `first` that pass the filter, and count them. A branch for each would be slower."""
    cdef const uint32_t* starts = letters.starts
    cdef size_t word, count = 0
    for word in range(first, min(first + WORDS_AT_ONCE, <size_t>letters.words)):
        likely[count] = <uint32_t>word
        count += may_start_spelling(lexicon, letters.items + starts[word], starts[word + 1] - starts[word])
    return count


cdef void keep_keywords(const Lexicon* lexicon, Letters* letters) noexcept nogil:
    """Overwrite the letters with the keywords that they spell, which never catch up with the reading."""
    cdef uint32_t likely[WORDS_AT_ONCE]
    cdef Py_ssize_t unread = 0, first = 0, found = 0
    cdef size_t index
    cdef int32_t keyword, longest
    cdef Walk walk
    while first < letters.words:
        for index in range(list_likely(lexicon, letters, first, likely)):
            walk, longest = walk_from(letters, likely[index]), -1
            if walk.word < unread:
                continue
            while advance(lexicon, letters, &walk):
                keyword = next_keyword(lexicon, letters, &walk)
                if keyword >= 0:
                    longest, unread = keyword, walk.word
            if longest >= 0:
                letters.items[found] = longest
                found += 1
        first = max(first + WORDS_AT_ONCE, unread)
    letters.count = found
