# The trie of spellings. Its edges share one hash table, so a step costs the same in any alphabet.

cdef enum:
    ROOT = 0
    FIRST_CAPACITY = 1024

cdef struct Edge:
    int32_t parent
    uint32_t letter
    int32_t child  # ROOT in an empty slot

cdef struct Ending:
    uint64_t gaps  # a bit for each letter that follows a gap, by its place modulo 64
    int32_t keyword
    int32_t next  # another ending at the same node, or 0

cdef struct Trie:
    Edge* edges  # open addressing, in 2 * capacity slots
    int32_t* first_ending  # for each node; 0 if no spelling ends there
    Ending* endings  # counted from 1
    Py_ssize_t last_node, last_ending
    Py_ssize_t capacity  # of nodes and of endings; a power of two, or 0 while there are none

cdef struct Walk:
    Py_ssize_t start, end  # the letters walked so far
    int32_t node
    uint64_t gaps  # the text's, as in `Ending`


cdef inline Edge* find_edge(const Trie* trie, int32_t parent, uint32_t letter) noexcept nogil:
    """The slot that holds this edge, or the empty one where it belongs."""
    cdef size_t mask = 2 * trie.capacity - 1
    cdef size_t slot = (((<uint64_t>parent << 21 | letter) * 0x9E3779B97F4A7C15ULL) >> 32) & mask
    while trie.edges[slot].child != ROOT and (
        trie.edges[slot].parent != parent or trie.edges[slot].letter != letter
    ):
        slot = (slot + 1) & mask
    return &trie.edges[slot]


cdef inline uint64_t gap_bit(uint32_t letter, Py_ssize_t place) noexcept nogil:
    return <uint64_t>(place > 0 and letter & AFTER_GAP != 0) << (place & 63)


cdef void free_trie(Trie* trie) noexcept:
    free(trie.edges)
    free(trie.first_ending)
    free(trie.endings)


cdef int grow(Trie* trie) except -1:
    cdef Trie grown = Trie(NULL, NULL, NULL, trie.last_node, trie.last_ending, 0)
    cdef Py_ssize_t index
    if trie.capacity >= 1 << 29:
        raise MemoryError()
    grown.capacity = max(2 * trie.capacity, <Py_ssize_t>FIRST_CAPACITY)
    try:
        grown.edges = <Edge*>allocate(2 * grown.capacity, sizeof(Edge))
        grown.first_ending = <int32_t*>allocate(grown.capacity, sizeof(int32_t))
        grown.endings = <Ending*>allocate(grown.capacity, sizeof(Ending))
    except MemoryError:
        free_trie(&grown)
        raise
    for index in range(2 * trie.capacity):
        if trie.edges[index].child != ROOT:
            find_edge(&grown, trie.edges[index].parent, trie.edges[index].letter)[0] = trie.edges[index]
    for index in range(trie.capacity):
        grown.first_ending[index] = trie.first_ending[index]
        grown.endings[index] = trie.endings[index]
    free_trie(trie)
    trie[0] = grown
    return 0


cdef int add_spelling(Trie* trie, const Letters* letters, int32_t keyword) except -1:
    cdef int32_t node = ROOT
    cdef uint64_t gaps = 0
    cdef Py_ssize_t place
    cdef Edge* edge
    while max(trie.last_node + letters.count, trie.last_ending + 1) >= trie.capacity:
        grow(trie)
    for place in range(letters.count):
        edge = find_edge(trie, node, letters.items[place] & CODE_POINT)
        if edge.child == ROOT:
            trie.last_node += 1
            edge[0] = Edge(node, letters.items[place] & CODE_POINT, <int32_t>trie.last_node)
        node = edge.child
        gaps |= gap_bit(letters.items[place], place)
    cdef int32_t* link = &trie.first_ending[node]
    while link[0]:
        link = &trie.endings[link[0]].next
    trie.last_ending += 1
    trie.endings[trie.last_ending] = Ending(gaps, keyword, 0)
    link[0] = <int32_t>trie.last_ending
    return 0


cdef inline bint advance(const Trie* trie, const Letters* letters, Walk* walk) noexcept nogil:
    """Walks to the next end of a word. False when no spelling goes that far."""
    cdef uint32_t letter
    while trie.capacity and walk.end < letters.count:
        letter = letters.items[walk.end]
        walk.node = find_edge(trie, walk.node, letter & CODE_POINT).child
        if walk.node == ROOT:
            return False
        walk.gaps |= gap_bit(letter, walk.end - walk.start)
        walk.end += 1
        if walk.end == letters.count or letters.items[walk.end] & STARTS_WORD:
            return True
    return False


cdef inline int32_t next_fit(const Trie* trie, int32_t ending, uint64_t gaps) noexcept nogil:
    """The first ending, from this one on, that has all of the text's gaps; or 0."""
    while ending and gaps & ~trie.endings[ending].gaps:
        ending = trie.endings[ending].next
    return ending


cdef void keep_keywords(const Trie* trie, Letters* letters) noexcept nogil:
    """Overwrites the letters with the keywords that they spell, which never catch up with the reading."""
    cdef Py_ssize_t start = 0, resume, found = 0
    cdef int32_t ending, longest
    cdef Walk walk
    while start < letters.count:
        resume = start + 1
        if letters.items[start] & STARTS_WORD:
            longest = 0
            walk = Walk(start, start, ROOT, 0)
            while advance(trie, letters, &walk):
                ending = next_fit(trie, trie.first_ending[walk.node], walk.gaps)
                if ending:
                    longest, resume = ending, walk.end
            if longest:
                letters.items[found] = trie.endings[longest].keyword
                found += 1
        start = resume
    letters.count = found
