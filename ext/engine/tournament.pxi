# The exact best agent without a scan: a kinetic tournament (Basch, Guibas and Hershberger, 1999).
#
# Each score is a line, base + boost * slope, where `boost` is common to all. Each match remembers
# its winner and the range of boosts in which that winner, and every winner below it, stands. So a
# changed line replays one path, and a changed boost only the matches whose range it has left.

cdef struct Line:
    double base     # +inf for an agent that must be tried, -inf for one that can't be picked
    double slope    # 0 when base is infinite
    uint64_t tie    # among equal scores, the lowest wins


cdef struct Match:
    double low
    double high
    size_t winner   # a slot


cdef inline double score_of(const Line* line, double boost) noexcept nogil:
    return line.base + boost * line.slope


cdef inline bint beats(const Line* a, const Line* b, double boost) noexcept nogil:
    cdef double ours = score_of(a, boost), theirs = score_of(b, boost)
    # Bitwise operators, as a branch here would be mispredicted half the time.
    return (ours > theirs) | ((ours == theirs) & (a.tie < b.tie))


cdef inline Match played(const Line* lines, Match left, Match right, double boost) noexcept nogil:
    cdef const Line* a = lines + left.winner
    cdef const Line* b = lines + right.winner
    cdef bint right_wins = beats(b, a, boost)
    cdef double steeper = b.slope - a.slope
    cdef double crossing = (a.base - b.base) / steeper
    cdef Match match
    match.winner = left.winner ^ ((left.winner ^ right.winner) & -<size_t>right_wins)
    match.low = max(left.low, right.low)
    match.high = min(left.high, right.high)
    # The range always takes in the present boost, wherever rounding put the crossing.
    if steeper != 0:
        if (steeper > 0) == right_wins:
            match.low = max(match.low, min(crossing, boost))
        else:
            match.high = min(match.high, max(crossing, boost))
    return match


cdef inline Match unopposed(size_t slot) noexcept nogil:
    return Match(-INFINITY, INFINITY, slot)


cdef class Tournament:
    """Node 1 is the final, and node i is played between 2i and 2i + 1. Slot s is node width + s."""

    cdef Line* lines
    cdef Match* matches
    cdef size_t width   # even

    def __dealloc__(self):
        PyMem_RawFree(self.lines)
        PyMem_RawFree(self.matches)

    @cython.final
    cdef int make_room(self, size_t count) except -1:
        """The caller then sets the first `count` lines, and calls `play_all`."""
        cdef size_t width = self.width, capacity = self.width, slot
        if count >= width:
            self.lines = <Line*>grown(self.lines, &width, count + 1, sizeof(Line))
            self.matches = <Match*>grown(self.matches, &capacity, count + 1, sizeof(Match))
            self.width = width & ~<size_t>1
        for slot in range(count, self.width):
            self.lines[slot] = Line(-INFINITY, 0, UINT64_MAX)
        return 0

    @cython.final
    cdef inline Match result(self, size_t node) noexcept:
        return unopposed(node - self.width) if node >= self.width else self.matches[node]

    @cython.final
    cdef inline void play(self, size_t node, double boost) noexcept:
        self.matches[node] = played(self.lines, self.result(2 * node), self.result(2 * node + 1), boost)

    @cython.final
    cdef void play_all(self, double boost) noexcept:
        cdef size_t node
        for node in range(self.width - 1, 0, -1):
            self.play(node, boost)

    @cython.final
    cdef inline void replay_from(self, size_t slot, double boost) noexcept:
        """After a change to one line."""
        cdef const Line* lines = self.lines
        cdef Match* matches = self.matches
        cdef size_t node = (self.width + slot) // 2
        cdef Match match = played(lines, unopposed(slot), unopposed(slot ^ 1), boost)
        while node > 1:
            matches[node] = match
            match = played(lines, match, matches[node ^ 1], boost)
            node //= 2
        matches[1] = match

    @cython.final
    cdef inline bint is_outdated(self, size_t node, double boost) noexcept:
        return node < self.width and not self.matches[node].low <= boost <= self.matches[node].high

    @cython.final
    cdef void replay_outdated(self, size_t node, double boost) noexcept:
        if self.is_outdated(2 * node, boost):
            self.replay_outdated(2 * node, boost)
        if self.is_outdated(2 * node + 1, boost):
            self.replay_outdated(2 * node + 1, boost)
        self.play(node, boost)

    @cython.final
    cdef inline size_t winner(self, double boost) noexcept:
        if self.is_outdated(1, boost):
            self.replay_outdated(1, boost)
        return self.matches[1].winner
