# The spellings, in a hash table. A filter of their prefixes tells a walk when to stop, so a word of the
# text costs one look at the filter however many spellings there are.

cdef enum:
    MOST_CELLS = 1 << 29
    HEADER = 2  # the cells of a Spelling before its letters
    FILTER_BITS_PER_CELL = 4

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
    uint8_t* prefixes  # a bit for each hash of a prefix
    size_t slot_mask, prefix_mask

cdef struct Walk:
    Py_ssize_t start, end  # the letters walked so far
    uint64_t hashed
    size_t slot  # the next to try for these letters


cdef inline uint64_t extended(uint64_t hashed, uint32_t letter) noexcept nogil:
    return (hashed + (letter & CODE_POINT) + 1) * 0x9E3779B97F4A7C15ULL


cdef inline uint32_t tag_of(uint64_t hashed) noexcept nogil:
    return <uint32_t>(hashed >> 32)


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
    lexicon.prefixes = <uint8_t*>allocate(lexicon.prefix_mask // 8 + 1, 1)
    while start < lexicon.size:
        hashed, end = 0, start + spelling_at(lexicon, start).length
        for place in range(start, end):
            hashed = extended(hashed, lexicon.cells[place])
            at = tag_of(hashed) & lexicon.prefix_mask
            lexicon.prefixes[at // 8] |= 1 << at % 8
        at = tag_of(hashed) & lexicon.slot_mask
        while lexicon.slots[at].start:
            at = (at + 1) & lexicon.slot_mask
        lexicon.slots[at] = Slot(tag_of(hashed), <uint32_t>start)
        start = end + HEADER
    return 0


cdef inline bint advance(const Lexicon* lexicon, const Letters* letters, Walk* walk) noexcept nogil:
    """Walk to the next end of a word, or return False when no spelling goes that far."""
    cdef Py_ssize_t stop = min(letters.count, walk.start + lexicon.longest)
    cdef size_t bit
    while walk.end < stop:
        walk.hashed = extended(walk.hashed, letters.items[walk.end])
        walk.end += 1
        if walk.end == letters.count or letters.items[walk.end] & STARTS_WORD:
            walk.slot, bit = tag_of(walk.hashed), tag_of(walk.hashed) & lexicon.prefix_mask
            return lexicon.prefixes[bit // 8] >> bit % 8 & 1
    return False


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


cdef void keep_keywords(const Lexicon* lexicon, Letters* letters) noexcept nogil:
    """Overwrite the letters with the keywords that they spell, which never catch up with the reading."""
    cdef Py_ssize_t start = 0, found = 0
    cdef int32_t keyword, longest
    cdef bint goes_on
    cdef Walk walk
    while start < letters.count:
        walk, longest = Walk(start, start, 0, 0), -1
        goes_on = letters.items[start] & STARTS_WORD and advance(lexicon, letters, &walk)
        start = max(walk.end, start + 1)
        while goes_on:
            keyword = next_keyword(lexicon, letters, &walk)
            if keyword >= 0:
                longest, start = keyword, walk.end
            goes_on = advance(lexicon, letters, &walk)
        if longest >= 0:
            letters.items[found] = longest
            found += 1
    letters.count = found
