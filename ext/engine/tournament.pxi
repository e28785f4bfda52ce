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
    return ours > theirs or (ours == theirs and a.tie < b.tie)


cdef struct Climber:
    # The winner so far on a way up, with its line at hand.
    Match match
    double score
    uint64_t tie


cdef inline Match unopposed(size_t slot) noexcept nogil:
    return Match(-INFINITY, INFINITY, slot)


cdef inline Climber climber_of(const Line* lines, Match match, double boost) noexcept nogil:
    cdef Climber climber
    climber.match, climber.tie = match, lines[match.winner].tie
    climber.score = score_of(lines + match.winner, boost)
    return climber


cdef inline Climber climbed(const Line* lines, Climber ours, Match other, double boost) noexcept nogil:
    """Plays one match. It has no branches, since each would be mispredicted half the time."""
    cdef Climber theirs = climber_of(lines, other, boost), winner
    cdef uint64_t they_win = -<uint64_t>(
        (theirs.score > ours.score) | ((theirs.score == ours.score) & (theirs.tie < ours.tie))
    )
    # How far the boost is from where the two lines cross; infinite or NaN if they never do.
    cdef double distance = (ours.score - theirs.score) / (
        lines[other.winner].slope - lines[ours.match.winner].slope
    )
    winner.match.low = larger(larger(ours.match.low, other.low), boost + unless_positive(distance))
    winner.match.high = smaller(smaller(ours.match.high, other.high), boost - unless_positive(-distance))
    winner.match.winner = ours.match.winner ^ ((ours.match.winner ^ other.winner) & they_win)
    winner.tie = ours.tie ^ ((ours.tie ^ theirs.tie) & they_win)
    winner.score = larger(ours.score, theirs.score)
    return winner


cdef inline Climber first_round(const Line* lines, size_t slot, double boost) noexcept nogil:
    return climbed(lines, climber_of(lines, unopposed(slot), boost), unopposed(slot ^ 1), boost)


cdef inline double unless_positive(double number) noexcept nogil:
    """NaN for a positive number."""
    cdef uint64_t bits
    memcpy(&bits, &number, sizeof(bits))
    bits |= -<uint64_t>(number > 0)
    memcpy(&number, &bits, sizeof(bits))
    return number


cdef inline double larger(double first, double second) noexcept nogil:
    """`first` if `second` is NaN, like `smaller`."""
    return second if second > first else first


cdef inline double smaller(double first, double second) noexcept nogil:
    return second if second < first else first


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
        cdef Climber left = climber_of(self.lines, self.result(2 * node), boost)
        self.matches[node] = climbed(self.lines, left, self.result(2 * node + 1), boost).match

    @cython.final
    cdef void play_all(self, double boost) noexcept:
        cdef size_t node
        for node in range(self.width - 1, self.width // 2 - 1, -1):  # The first round is half the matches.
            self.matches[node] = first_round(self.lines, 2 * node - self.width, boost).match
        for node in range(self.width // 2 - 1, 0, -1):
            self.play(node, boost)

    @cython.final
    cdef inline void replay_from(self, size_t slot, double boost) noexcept:
        """After a change to one line."""
        cdef const Line* lines = self.lines
        cdef Match* matches = self.matches
        cdef size_t node = (self.width + slot) // 2
        cdef size_t former_winner
        cdef Climber best = first_round(lines, slot, boost)
        while node > 1:
            former_winner, matches[node] = matches[node].winner, best.match
            if former_winner != slot and (
                (former_winner == best.match.winner)
                & (best.match.low <= matches[node // 2].low)
                & (best.match.high >= matches[node // 2].high)
            ):
                return  # The change goes no higher.
            best = climbed(lines, best, matches[node ^ 1], boost)
            node //= 2
        matches[1] = best.match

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
