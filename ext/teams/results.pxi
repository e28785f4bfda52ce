# A team's results: their checks, and the events that teach them.

cdef double SUCCESS_FROM = 0.5


@cython.final
cdef class TeamResults:
    """The arguments of `Pipeline.record`, checked. Every member must be named, so none is left in flight."""

    cdef readonly dict scores    # by name, in the members' order, of those that answered
    cdef readonly list outcomes  # for each member, the fields of an Outcome
    cdef dict successes          # by name, as the bench counts them
    cdef dict confidences

    def __cinit__(self, list members not None, results, confidence, duration, cost):
        cdef dict errors = {}
        self.scores = by_member(results, "result", 1, members, errors)
        if missing := [name for name in members if name not in (results or ())]:
            listed = ", ".join(map(repr, missing))
            raise InvalidValue(f"there is no result for {listed}; give None for a member that took no part")
        self.confidences = by_member(confidence, "confidence", 1, members, None)
        cdef dict durations = by_member(duration, "duration", MAX_MEASURE, members, None)
        cdef dict costs = by_member(cost, "cost", MAX_MEASURE, members, None)
        self.outcomes, self.successes = [], {}
        for name in members:
            score, error, success = self.scores.get(name), errors.get(name), None
            if score is not None:
                success = self.successes[name] = <double>score >= SUCCESS_FROM
            elif error == "bad_request":
                self.successes[name] = False
            self.outcomes.append((success, durations.get(name), score, costs.get(name), error, None))

    def lessons(self, ProfileCache cache not None, str domain not None, can_spare):
        """Return the events for the ratings, the calibration and the bench."""
        events = Events()
        if len(self.scores) > 1:
            self.note_ratings(events, cache.table, domain)
        for name, confidence in self.confidences.items():
            if name in self.scores:
                note_prediction(events, topic_of(name), confidence, self.successes[name])
        if self.scores:
            cache.bench.note_results(events, self.successes, cache.learned, can_spare)
        return events

    cdef int note_ratings(self, events, ProfileTable table, str domain) except -1:
        """Rate the members. One that has left the pool counts as a newcomer."""
        cdef Py_ssize_t size = len(self.scores), seat
        cdef Column results = new_column(size), overall = new_column(size), in_domain = new_column(size)
        cdef list topics = [topic_of(name) for name in self.scores]
        for seat, name in enumerate(self.scores):
            profile = table.profiles[table.rows[name]] if name in table.rows else StatedProfile(name, name)
            results.values[seat] = self.scores[name]
            overall.values[seat], in_domain.values[seat] = profile.elo_rating, rating_of(profile, domain)
        rate(events, topics, ELO, overall.values, results.values)
        return rate(events, topics, DOMAIN_ELO + domain, in_domain.values, results.values)


cdef dict by_member(figures, str what, double most, list members, dict errors):
    """Return the figures that are not None, checked. With `errors`, a kind of error goes there."""
    cdef dict checked = {}
    if figures is None:
        return checked
    if not isinstance(figures, dict) and not isinstance(figures, Mapping):
        raise InvalidValue(f"give each member's {what} in a dict by name, not as {checks.shown(figures)}")
    for name in members:
        figure = figures.get(name)
        if type(figure) is bool or (type(figure) is float and 0 <= <double>figure <= most):
            checked[name] = float(figure)
        elif isinstance(figure, str) and errors is not None:
            if figure not in ERRORS:
                raise InvalidValue(
                    f"the result of {name!r} must be a number, or one of {', '.join(ERRORS)}, "
                    f"not {checks.shown(figure)}{did_you_mean(figure, ERRORS)}"
                )
            errors[name] = figure
        elif figure is not None:
            checked[name] = checks.measure(figure, f"the {what} of {name!r}", most)
    for stranger in figures.keys() - members if len(figures) > len(checked) else ():
        hint = did_you_mean(str(stranger), members)
        raise InvalidValue(f"there is a {what} for {checks.shown(stranger)}, which is not on the team{hint}")
    return checked
