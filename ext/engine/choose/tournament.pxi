# The exact best agent without a scan: a kinetic tournament (Basch, Guibas and Hershberger, 1999).
#
# Each score is a line, base + scale * slope, where `scale` is common to all. Each match remembers
# its winner and the range of scales in which that winner, and every winner below it, stands. So a
# changed line replays one path, and a changed scale only the matches whose range it has left.

cdef double FAR = 1e300  # past any score or scale. Unlike two infinities, two of these differ by 0.


cdef struct Line:
    double base     # FAR for an agent that must be tried, -FAR for one that can't be picked
    double slope    # 0 for those two
    uint64_t tie    # among equal scores, the lowest wins


cdef struct Match:
    double low
    double high
    const Line* winner


cdef struct Climber:
    # The winner so far on a way up, with its line at hand.
    Match match
    double score
    uint64_t tie


cdef inline Line no_line() noexcept nogil:
    return Line(-FAR, 0, UINT64_MAX)


cdef inline Match unopposed(const Line* line) noexcept nogil:
    return Match(-INFINITY, INFINITY, line)


cdef inline Climber climber_of(Match match, double scale) noexcept nogil:
    cdef Climber climber
    climber.match, climber.tie = match, match.winner.tie
    climber.score = match.winner.base + scale * match.winner.slope
    return climber


cdef inline Climber climbed(Climber ours, Match other, double scale) noexcept nogil:
    """Play one match. It has no branches, since each would be mispredicted half the time."""
    cdef Climber theirs = climber_of(other, scale), winner
    cdef double lead = theirs.score - ours.score
    # As an integer, a double keeps its sign. So adding 1 decides a tie and nothing else.
    cdef uint64_t they_win = -<uint64_t>(bits_of(lead) + (theirs.tie < ours.tie) > 0)
    cdef uintptr_t our_line = <uintptr_t>ours.match.winner
    winner.match.winner = <const Line*>(our_line ^ ((our_line ^ <uintptr_t>other.winner) & they_win))
    winner.tie = ours.tie ^ ((ours.tie ^ theirs.tie) & they_win)
    winner.score = larger(ours.score, theirs.score)
    # The result holds from where the lines cross to far off on our side. NaN: they are the same line.
    cdef double distance = lead / (ours.match.winner.slope - other.winner.slope)
    cdef double crossing = scale + distance, far_off = scale - distance * FAR
    winner.match.low = larger(larger(ours.match.low, other.low), smaller(crossing, far_off))
    winner.match.high = smaller(smaller(ours.match.high, other.high), larger(crossing, far_off))
    return winner


cdef inline Climber duel(const Line* first, const Line* second, double scale) noexcept nogil:
    return climbed(climber_of(unopposed(first), scale), unopposed(second), scale)


cdef inline int64_t bits_of(double number) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &number, sizeof(bits))
    return bits


cdef inline double larger(double first, double second) noexcept nogil:
    """Return the larger, or `first` if either is NaN, like `smaller`."""
    return second if second > first else first


cdef inline double smaller(double first, double second) noexcept nogil:
    return second if second < first else first


cdef class Tournament:
    """A tree of matches. Node 1 is the final, i is played between 2i and 2i + 1, and slot s is width + s."""

    cdef Line* lines
    cdef Match* matches
    cdef size_t width   # even

    def __dealloc__(self):
        PyMem_RawFree(self.lines)
        PyMem_RawFree(self.matches)

    @cython.final
    cdef int make_room(self, size_t count) except -1:
        """Make room for `count` lines. The caller then sets them, and calls `play_all`."""
        cdef size_t width = self.width, capacity = self.width, slot
        if count >= width:
            self.lines = <Line*>grown(self.lines, &width, count + 1, sizeof(Line))
            self.matches = <Match*>grown(self.matches, &capacity, count + 1, sizeof(Match))
            self.width = width & ~<size_t>1
        for slot in range(count, self.width):
            self.lines[slot] = no_line()
        return 0

    @cython.final
    cdef inline Match result(self, size_t node) noexcept:
        return unopposed(self.lines + (node - self.width)) if node >= self.width else self.matches[node]

    @cython.final
    cdef inline Climber first_round(self, size_t slot, double scale) noexcept:
        return duel(self.lines + slot, self.lines + (slot ^ 1), scale)

    @cython.final
    cdef void play_all(self, double scale) noexcept:
        cdef Match* matches = self.matches
        cdef size_t width = self.width, node
        for node in range(width - 1, width // 2 - 1, -1):
            matches[node] = self.first_round(2 * node - width, scale).match
        for node in range(width // 2 - 1, 0, -1):
            matches[node] = climbed(climber_of(matches[2 * node], scale), matches[2 * node + 1], scale).match

    @cython.final
    cdef inline void replay_from(self, size_t slot, double scale) noexcept:
        """Replay the matches above a line that has changed."""
        cdef const Line* changed = self.lines + slot
        cdef const Line* former_winner
        cdef Match* matches = self.matches
        cdef size_t node = (self.width + slot) // 2
        cdef Climber best = self.first_round(slot, scale)
        while node > 1:
            former_winner, matches[node] = matches[node].winner, best.match
            if former_winner != changed and (
                (former_winner == best.match.winner)
                & (best.match.low <= matches[node // 2].low)
                & (best.match.high >= matches[node // 2].high)
            ):
                return  # The change goes no higher.
            best = climbed(best, matches[node ^ 1], scale)
            node //= 2
        matches[1] = best.match

    @cython.final
    cdef inline bint is_outdated(self, size_t node, double scale) noexcept:
        return node < self.width and not self.matches[node].low <= scale <= self.matches[node].high

    @cython.final
    cdef void replay_outdated(self, size_t node, double scale) noexcept:
        if self.is_outdated(2 * node, scale):
            self.replay_outdated(2 * node, scale)
        if self.is_outdated(2 * node + 1, scale):
            self.replay_outdated(2 * node + 1, scale)
        cdef Climber left = climber_of(self.result(2 * node), scale)
        self.matches[node] = climbed(left, self.result(2 * node + 1), scale).match

    @cython.final
    cdef inline const Line* winner(self, double scale) noexcept:
        if self.is_outdated(1, scale):
            self.replay_outdated(1, scale)
        return self.matches[1].winner
