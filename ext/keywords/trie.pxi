# The trie of spellings. The new nodes of a spelling lie in a row, so most steps read the next node.
# The edges where spellings branch share one hash table, so they cost the same in any alphabet.

cdef enum:
    ROOT = 0
    NO_LETTER = CODE_POINT
    FIRST_CAPACITY = 64
    MOST_ITEMS = 1 << 29

cdef struct Node:
    uint32_t next_letter  # leads to the node after this one; NO_LETTER if that is not its child
    uint32_t branches  # a bit for each letter, modulo 32, that has an Edge from here
    int32_t first_ending  # 0 if no spelling ends here

cdef struct Edge:
    int32_t parent
    uint32_t letter
    int32_t child  # ROOT in an empty slot

cdef struct Ending:
    uint64_t gaps  # a bit for each letter that follows a gap, by its place modulo 64
    int32_t keyword
    int32_t next  # another ending at the same node, or 0

cdef struct Trie:
    Node* nodes
    Ending* endings  # one for each spelling, counted from 1
    Edge* edges  # at most one for each spelling; open addressing, in 2 * ending_capacity slots
    Py_ssize_t last_node, last_ending
    Py_ssize_t node_capacity, ending_capacity  # powers of two

cdef struct Walk:
    Py_ssize_t start, end  # the letters walked so far
    int32_t node
    uint64_t gaps  # the text's, as in `Ending`


cdef inline Edge* find_edge(const Trie* trie, int32_t parent, uint32_t letter) noexcept nogil:
    """The slot that holds this edge, or the empty one where it belongs."""
    cdef size_t mask = 2 * trie.ending_capacity - 1
    cdef size_t slot = (((<uint64_t>parent << 21 | letter) * 0x9E3779B97F4A7C15ULL) >> 32) & mask
    while trie.edges[slot].child != ROOT and (
        trie.edges[slot].parent != parent or trie.edges[slot].letter != letter
    ):
        slot = (slot + 1) & mask
    return &trie.edges[slot]


cdef inline uint64_t gap_bit(uint32_t letter, Py_ssize_t place) noexcept nogil:
    return <uint64_t>(place > 0 and letter & AFTER_GAP != 0) << (place & 63)


cdef inline int32_t child_of(const Trie* trie, int32_t node, uint32_t letter) noexcept nogil:
    """ROOT if there is none."""
    if trie.nodes[node].next_letter == letter:
        return node + 1
    if trie.nodes[node].branches >> (letter & 31) & 1:
        return find_edge(trie, node, letter).child
    return ROOT


cdef int start_trie(Trie* trie) except -1:
    trie.nodes = <Node*>allocate(FIRST_CAPACITY, sizeof(Node))
    trie.endings = <Ending*>allocate(FIRST_CAPACITY, sizeof(Ending))
    trie.edges = <Edge*>allocate(2 * FIRST_CAPACITY, sizeof(Edge))
    trie.node_capacity = trie.ending_capacity = FIRST_CAPACITY
    trie.nodes[<int>ROOT] = Node(NO_LETTER, 0, 0)
    return 0


cdef void free_trie(Trie* trie) noexcept:
    free(trie.nodes)
    free(trie.endings)
    free(trie.edges)


cdef void* doubled(void* block, Py_ssize_t count, size_t size) except NULL:
    if count >= MOST_ITEMS:
        raise MemoryError()
    cdef void* larger = allocate(2 * count, size)
    memcpy(larger, block, count * size)
    free(block)
    return larger


cdef int make_room(Trie* trie, Py_ssize_t letter_count) except -1:
    cdef Edge* old_edges = trie.edges
    cdef Py_ssize_t slot
    while trie.last_node + letter_count >= trie.node_capacity:
        trie.nodes = <Node*>doubled(trie.nodes, trie.node_capacity, sizeof(Node))
        trie.node_capacity *= 2
    if trie.last_ending + 1 == trie.ending_capacity:
        trie.endings = <Ending*>doubled(trie.endings, trie.ending_capacity, sizeof(Ending))
        trie.edges = <Edge*>allocate(4 * trie.ending_capacity, sizeof(Edge))
        trie.ending_capacity *= 2
        for slot in range(trie.ending_capacity):
            if old_edges[slot].child != ROOT:
                find_edge(trie, old_edges[slot].parent, old_edges[slot].letter)[0] = old_edges[slot]
        free(old_edges)
    return 0


cdef int32_t add_child(Trie* trie, int32_t node, uint32_t letter) noexcept:
    trie.last_node += 1
    trie.nodes[trie.last_node] = Node(NO_LETTER, 0, 0)
    if trie.last_node == node + 1:
        trie.nodes[node].next_letter = letter
    else:
        trie.nodes[node].branches |= <uint32_t>1 << (letter & 31)
        find_edge(trie, node, letter)[0] = Edge(node, letter, <int32_t>trie.last_node)
    return <int32_t>trie.last_node


cdef int add_spelling(Trie* trie, const Letters* letters, int32_t keyword) except -1:
    cdef int32_t node = ROOT
    cdef uint32_t letter
    cdef uint64_t gaps = 0
    cdef Py_ssize_t place
    make_room(trie, letters.count)
    for place in range(letters.count):
        letter = letters.items[place] & CODE_POINT
        node = child_of(trie, node, letter) or add_child(trie, node, letter)
        gaps |= gap_bit(letters.items[place], place)
    cdef int32_t* link = &trie.nodes[node].first_ending
    while link[0]:
        link = &trie.endings[link[0]].next
    trie.last_ending += 1
    trie.endings[trie.last_ending] = Ending(gaps, keyword, 0)
    link[0] = <int32_t>trie.last_ending
    return 0


cdef inline bint advance(const Trie* trie, const Letters* letters, Walk* walk) noexcept nogil:
    """Walks to the next end of a word. False when no spelling goes that far."""
    cdef uint32_t letter
    while walk.end < letters.count:
        letter = letters.items[walk.end]
        walk.node = child_of(trie, walk.node, letter & CODE_POINT)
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
                ending = next_fit(trie, trie.nodes[walk.node].first_ending, walk.gaps)
                if ending:
                    longest, resume = ending, walk.end
            if longest:
                letters.items[found] = trie.endings[longest].keyword
                found += 1
        start = resume
    letters.count = found
