# What results teach about an agent: ratings, a success rate, calibration and probes.
#
# All of it is kept as sums in the agent's notes, so that the updates of several processes add up.

cdef double K_FACTOR = 32           # the most that one team's results can move a rating
cdef double RATING_STEP = 2.0 ** -20  # Changes are multiples of it, so their sum is the same in any order.
cdef double STATED_RATE_WEIGHT = 5  # a profile's success_rate counts as this many outcomes
cdef double OVERCONFIDENT_BY = 0.1

cdef enum:
    FIRST_RETRY_AT = 20  # outcomes in the whole pool
    TRIES_A_DOUBLING = 3
    CONFIDENCE_BINS = 10

cdef list CONFIDENCE_KEYS = [f"{EXCESS_CONFIDENCE}{place}" for place in range(CONFIDENCE_BINS)]

Ratings = namedtuple("Ratings", "elo domain_elos", module=__name__)
# `ece` is the expected calibration error, and `probe_score` the share passed.
Calibration = namedtuple("Calibration", "total_predictions brier_score ece is_overconfident", module=__name__)


class Probes(namedtuple("Probes", "total_probes probe_score critical_failures")):
    def has_critical_issues(self):
        return self.critical_failures > 0


cdef int doublings_of(int64_t outcomes_in_pool) noexcept:
    return 0 if outcomes_in_pool < FIRST_RETRY_AT else 1 + doublings_of(outcomes_in_pool // 2)


@cython.final
@cython.internal
cdef class Learned:
    """What has been learned of one agent, and has been written into its profile."""

    cdef int64_t attempts, successes, total  # over all task types. The total has unanswered picks too.
    cdef bint is_provisional                 # The record is too thin to hold against the agent.
    cdef double stated_rate, shown_rate
    cdef dict rating_changes                 # by the note's key
    cdef readonly object calibration, probes

    def __cinit__(self):
        self.shown_rate, self.rating_changes = -1, {}

    cdef void count(self, int64_t attempts, int64_t successes, int64_t unanswered, int doublings) noexcept:
        """Take the agent's outcomes. The bar for a record rises each time that the pool's outcomes double."""
        self.attempts, self.successes, self.total = attempts, successes, attempts + unanswered
        self.is_provisional = (
            self.total < TRIES_A_DOUBLING * doublings and 2 * (self.total - successes) <= doublings + 1
        )

    cdef int apply_to(self, profile, dict notes) except -1:
        """Bring the profile up to date. A rating or success rate that was set by hand moves from there.

        While the record is provisional, neither falls below where it started.
        """
        cdef double floor = 0 if self.is_provisional else -INFINITY
        cdef dict before = self.rating_changes
        self.rating_changes = {
            key: max(<double>value, floor) for key, value in notes.items() if (<str>key).startswith(ELO)
        }
        self.move_ratings(profile, before)

        if <double>profile.success_rate != self.shown_rate:
            self.stated_rate = profile.success_rate
        cdef double surprise = max(self.successes - self.total * self.stated_rate, floor)
        self.shown_rate = self.stated_rate + surprise / (self.total + STATED_RATE_WEIGHT)
        set_unseen(profile, "success_rate", self.shown_rate)

        self.calibration, self.probes = calibration_in(notes), probes_in(notes)
        if self.calibration is not None and self.calibration.total_predictions >= ENOUGH_PREDICTIONS:
            set_unseen(profile, "calibration_score", 1 - self.calibration.ece)
            set_unseen(profile, "brier_score", self.calibration.brier_score)
            set_unseen(profile, "is_overconfident", self.calibration.is_overconfident)
        if self.probes is not None:
            set_unseen(profile, "probe_score", self.probes.probe_score)
            set_unseen(profile, "has_critical_probes", self.probes.has_critical_issues())
        return 0

    cdef int move_ratings(self, profile, dict before) except -1:
        for key, change in self.rating_changes.items():
            if (earlier := before.pop(key, None)) != change:
                move_rating(profile, key, <double>change - <double>(earlier or 0.0))
        for key, earlier in before.items():
            move_rating(profile, key, -earlier)
        return 0

    def with_ratings_moved(self, profile):
        """Return a copy of a user's own profile, with its ratings moved. A live one has them already."""
        if type(profile) is not TrackedProfile:
            profile = copy(profile)
            profile.domain_ratings = dict(profile.domain_ratings)
            self.move_ratings(profile, {})
        return profile


cdef int move_rating(profile, str key, double change) except -1:
    if key == ELO:
        return set_unseen(profile, "elo_rating", <double>profile.elo_rating + change)
    domain = key[len(DOMAIN_ELO):]
    return PyDict_SetItem(profile.domain_ratings, domain, rating_of(profile, domain) + change)


cdef int rate(events, list topics, str key, const double* ratings, const double* results) except -1:
    """Write a team's changes of one rating. Each pair of members plays a game, which the better wins."""
    cdef Py_ssize_t size = len(topics), first, second
    cdef Column changes = new_column(size)
    cdef double expected, actual, change
    for first in range(size):
        for second in range(first + 1, size):
            # Both run from -1 to 1. tanh is Elo's logistic curve, in a form that can't overflow.
            expected = tanh((ratings[first] - ratings[second]) * log(10) / 800)
            actual = <int>(results[first] > results[second]) - <int>(results[first] < results[second])
            change = rint(K_FACTOR / (size - 1) * (actual - expected) / 2 / RATING_STEP) * RATING_STEP
            changes.values[first] += change
            changes.values[second] -= change
        events.tally(topics[first], key, changes.values[first])
    return 0


cdef int note_prediction(events, str topic, double confidence, bint succeeded) except -1:
    cdef double excess = confidence - succeeded
    cdef int place = min(<int>(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)
    events.tally(topic, PREDICTIONS, 1)
    events.tally(topic, SQUARED_ERROR, excess * excess)
    events.tally(topic, CONFIDENCE_KEYS[place], excess)
    return 0


cdef object calibration_in(dict notes):
    if not (count := notes.get(PREDICTIONS)):
        return None
    cdef double error = 0, bias = 0, excess
    for key in CONFIDENCE_KEYS:
        excess = notes.get(key, 0.0)
        error, bias = error + abs(excess), bias + excess
    return tuple.__new__(Calibration, (  # Its own constructor is Python code, which a LongLoop can't run.
        int(count), notes[SQUARED_ERROR] / count, min(error / count, 1.0), bias / count > OVERCONFIDENT_BY
    ))


def probe_events(str name not None, bint passed, bint critical, bint start_over):
    """Return the events that record one probe."""
    events, topic = Events(), topic_of(name)
    for key, count in ((PROBES, 1), (PROBES_PASSED, passed), (CRITICAL_PROBES, critical and not passed)):
        if start_over:
            events.note(topic, key, None)
        events.tally(topic, key, count)
    return events


cdef object probes_in(dict notes):
    if not (count := notes.get(PROBES)):
        return None
    return tuple.__new__(Probes, (int(count), notes[PROBES_PASSED] / count, int(notes[CRITICAL_PROBES])))
