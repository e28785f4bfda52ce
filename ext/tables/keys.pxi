# An index for each group of outcomes, in order of first appearance.

cdef enum:
    MOST_GROUPS = 0x7FFFFFFF  # a day's log keeps a bit of each index for the success
    MOST_SHORTCUTS = 1 << 20  # four megabytes


cdef struct Key:
    uint32_t agent
    uint32_t task_type
    int32_t day       # 0 when days are not kept apart


cdef struct KeySlot:
    Key key
    uint32_t number   # the group's index plus one; 0 in an empty slot


cdef inline uint64_t hash_key(Key key) noexcept nogil:
    return mix(mix(SALT, <uint64_t>key.agent << 32 | key.task_type), key.day)


@cython.final
@cython.internal
cdef class Keys:
    """A hash table, with a grid of shortcuts in front of it while there are few enough names."""

    cdef Key* keys            # by index, with room for half as many as there are slots
    cdef size_t count
    cdef KeySlot* slots       # open addressing
    cdef int shift            # there are 2 ** (64 - shift) slots
    cdef uint32_t* shortcuts  # a pair's index plus one, or 0 until it is looked up; by task type, then agent
    cdef uint64_t agent_room, type_room

    def __cinit__(self):
        self.shift = 64 - 4
        self.agent_room = self.type_room = 1
        self.grow()

    def __dealloc__(self):
        free(self.keys)
        free(self.slots)
        free(self.shortcuts)

    cdef inline size_t slot_count(self) noexcept nogil:
        return <size_t>1 << (64 - self.shift)

    cdef int find(self, const Key* keys, size_t count, uint32_t* indices) except -1 nogil:
        # New keys get the next indices. Asking for all the slots first lets the waits overlap.
        cdef size_t i
        for i in range(count):
            prefetch(&self.slots[hash_key(keys[i]) >> self.shift])
        for i in range(count):
            indices[i] = <uint32_t>self.index(keys[i])
        return 0

    cdef int find_pairs(
        self, const Key* keys, size_t count, uint32_t* indices, uint32_t agents, uint32_t task_types
    ) except -1 nogil:
        # `find`, for keys without days. The grid is smaller than the table, and has no collisions.
        if agents > self.agent_room or task_types > self.type_room:
            self.reshape(agents, task_types)
        if not self.shortcuts:
            return self.find(keys, count, indices)
        cdef uint32_t* shortcut
        cdef size_t i
        for i in range(count):
            prefetch(self.shortcut(keys[i]))
        for i in range(count):
            shortcut = self.shortcut(keys[i])
            if not shortcut[0]:
                shortcut[0] = <uint32_t>self.index(keys[i]) + 1
            indices[i] = shortcut[0] - 1
        return 0

    cdef inline uint32_t* shortcut(self, Key key) noexcept nogil:
        return &self.shortcuts[key.task_type * self.agent_room + key.agent]

    cdef int reshape(self, uint32_t agents, uint32_t task_types) except -1 nogil:
        while self.agent_room < agents:
            self.agent_room *= 2
        while self.type_room < task_types:
            self.type_room *= 2
        free(self.shortcuts)
        self.shortcuts = NULL
        if self.agent_room * self.type_room <= <uint64_t>MOST_SHORTCUTS:
            self.shortcuts = <uint32_t*>zeroed(self.agent_room * self.type_room, sizeof(uint32_t))
        return 0

    cdef inline KeySlot* slot(self, Key key) noexcept nogil:
        # The key's own, or else the empty one where it belongs.
        cdef size_t at = hash_key(key) >> self.shift
        cdef Key* held
        while self.slots[at].number:
            held = &self.slots[at].key
            if not ((held.agent ^ key.agent) | (held.task_type ^ key.task_type) | (held.day != key.day)):
                break
            at = (at + 1) & (self.slot_count() - 1)
        return &self.slots[at]

    cdef inline int64_t index(self, Key key) except -1 nogil:
        cdef KeySlot* slot = self.slot(key)
        if not slot.number:
            if self.count == self.slot_count() // 2 or self.count == <size_t>MOST_GROUPS:
                self.grow()
                slot = self.slot(key)
            self.keys[self.count] = key
            self.count += 1
            slot.key, slot.number = key, <uint32_t>self.count
        return slot.number - 1

    cdef int grow(self) except -1 nogil:
        cdef KeySlot* old = self.slots
        cdef size_t i, old_count = self.slot_count()
        if self.count == <size_t>MOST_GROUPS:
            with gil:
                raise MemoryError
        self.keys = <Key*>resized(self.keys, old_count, sizeof(Key))
        self.slots = <KeySlot*>zeroed(2 * old_count, sizeof(KeySlot))
        self.shift -= 1
        for i in range(old_count if old else 0):
            if old[i].number:
                self.slot(old[i].key)[0] = old[i]
        free(old)
        return 0
