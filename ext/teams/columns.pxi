# What the built-in strategies read of each profile, side by side.

cdef enum:
    MOST_KEPT_COLUMNS = 64  # of each sort: expertise, ratings, traits


@cython.final
@cython.internal
@cython.no_gc
cdef class Column:
    cdef double* values

    def __dealloc__(self):
        PyMem_Free(self.values)


cdef Column new_column(Py_ssize_t length):
    cdef Column column = Column.__new__(Column)
    column.values = <double*>PyMem_Malloc((length + 1) * sizeof(double))
    if column.values == NULL:
        raise MemoryError
    return column


cdef enum:  # The columns that every pool has, as blocks of one array.
    RATING
    SUCCESS_RATE
    EFFICIENCY
    TRUST
    AVAILABILITY
    COST
    FIXED_COLUMNS

ctypedef double (*Reader)(profile, key) except? -1


cdef double expertise_in(profile, key) except? -1:
    domain, when_absent = key
    return profile.expertise.get(domain, when_absent)


cdef double rating_in(profile, domain) except? -1:
    return scaled(profile.domain_ratings.get(domain, 1500.0))


cdef double has_trait(profile, trait) except? -1:
    return trait in profile.traits


cdef inline double scaled(double rating) noexcept:
    return (rating - 1000) / 1000


@cython.final
@cython.internal
cdef class TraitGroups:
    """A number for each agent type and trait, and each combination of them, kept once."""

    cdef dict numbers    # (is a type, text) -> number
    cdef dict places     # (type, traits) -> place in `packed`
    cdef bytearray packed  # ints, for each combination: its type, how many traits, the traits

    def __cinit__(self):
        self.numbers, self.places, self.packed = {}, {}, bytearray()

    cdef int place_of(self, profile) except -1:
        group = (profile.agent_type, frozenset(profile.traits))
        cdef int number
        place = self.places.get(group)
        if place is None:
            place = len(self.packed) // sizeof(int)
            traits = [self.numbers.setdefault((False, trait), len(self.numbers)) for trait in group[1]]
            agent_type = self.numbers.setdefault((True, group[0]), len(self.numbers))
            for number in [agent_type, len(traits), *traits]:
                self.packed += (<char*>&number)[:sizeof(int)]
            self.places[group] = place
        return place

    cdef inline const int* at(self, int place) noexcept:
        return <const int*><char*>self.packed + place

    cdef Column novelty(self, const char* on_team):
        """Return, at each combination's place, what it would add to a team with these types and traits."""
        cdef int place = 0, end = <int>(len(self.packed) // sizeof(int)), trait, new_traits
        cdef Column bonuses = new_column(end)
        cdef const int* group
        while place < end:
            group = self.at(place)
            new_traits = group[1]
            for trait in group[2:2 + group[1]]:
                new_traits -= on_team[trait]
            bonuses.values[place] = 0.5 * (1 - on_team[group[0]]) + 0.1 * new_traits
            place += 2 + group[1]
        return bonuses


@cython.final
cdef class Columns:
    """A row for each of `profiles`. A row is unavailable until `update` has read it."""

    cdef readonly list profiles
    cdef Py_ssize_t count
    cdef Column fixed
    cdef int* group_places
    cdef TraitGroups groups
    cdef dict expertise, ratings, traits  # made when first asked for, and then kept up to date

    def __cinit__(self, list profiles not None):
        self.profiles, self.count = profiles, len(profiles)
        self.fixed = new_column(FIXED_COLUMNS * self.count)
        memset(self.fixed.values, 0, FIXED_COLUMNS * self.count * sizeof(double))
        self.group_places = <int*>PyMem_Malloc((self.count + 1) * sizeof(int))
        if self.group_places == NULL:
            raise MemoryError
        self.groups, self.expertise, self.ratings, self.traits = TraitGroups(), {}, {}, {}

    def __dealloc__(self):
        PyMem_Free(self.group_places)

    cdef inline double* column(self, int which) noexcept:
        return self.fixed.values + which * self.count

    cdef inline Py_ssize_t checked(self, Py_ssize_t row) except -1:
        if not 0 <= row < self.count:
            raise IndexError(row)
        return row

    @cython.boundscheck(True)
    def update(self, Py_ssize_t row, double efficiency=0, double trust=0):
        """Read a profile anew. Only `TeamBuilder.score_by_elo` needs the two figures."""
        profile = self.profiles[self.checked(row)]
        self.group_places[row] = self.groups.place_of(profile)
        self.column(RATING)[row] = scaled(profile.elo_rating)
        self.column(SUCCESS_RATE)[row] = profile.success_rate
        self.column(EFFICIENCY)[row] = efficiency
        self.column(TRUST)[row] = trust
        self.column(AVAILABILITY)[row] = profile.availability
        self.column(COST)[row] = profile.cost_factor
        update_row(self.expertise, expertise_in, row, profile)
        update_row(self.ratings, rating_in, row, profile)
        update_row(self.traits, has_trait, row, profile)

    @cython.boundscheck(True)
    def rearranged(self, list rows not None):
        """Return new columns of these rows. None stands for a newcomer, whose profile is None so far."""
        cdef Columns other = Columns([None if row is None else self.profiles[row] for row in rows])
        cdef Py_ssize_t old, new
        cdef int which
        other.groups = self.groups
        for new in range(other.count):
            if rows[new] is not None:
                old = self.checked(rows[new])
                other.group_places[new] = self.group_places[old]
                for which in range(FIXED_COLUMNS):
                    other.column(which)[new] = self.column(which)[old]
        return other

    @cython.boundscheck(True)
    cdef Column kept(self, dict made, Reader read, key):
        cdef Column column = made.get(key)
        cdef Py_ssize_t row
        if column is None:
            column = new_column(self.count)
            for row in range(self.count):
                column.values[row] = read(self.profiles[row], key)
            if len(made) >= MOST_KEPT_COLUMNS:
                del made[next(iter(made))]
            made[key] = column
        return column

    cdef int add_mean(self, double* totals, dict made, Reader read, list keys) except -1:
        """Add a tenth of the mean of some columns."""
        cdef Column sums = new_column(self.count), column
        cdef Py_ssize_t row
        cdef double length = len(keys)
        memset(sums.values, 0, self.count * sizeof(double))
        for key in keys:
            column = self.kept(made, read, key)
            for row in range(self.count):
                sums.values[row] += column.values[row]
        for row in range(self.count):
            totals[row] += 0.1 * (sums.values[row] / length)
        return 0

    cdef int score_by_elo(self, requirements, double* scores) except -1:
        """Score every row as ELOWeightedScorer.score_agent does, with the same arithmetic and order."""
        cdef Column expertise = self.kept(self.expertise, expertise_in, (requirements.primary_domain, 0.5))
        cdef Column rating = self.kept(self.ratings, rating_in, requirements.primary_domain)
        cdef const double* overall = self.column(RATING)
        cdef const double* trust = self.column(TRUST)
        cdef Py_ssize_t row
        for row in range(self.count):
            scores[row] = 0.3 * overall[row] + 0.3 * expertise.values[row] + 0.2 * rating.values[row]
        if requirements.secondary_domains:
            keys = [(domain, 0.3) for domain in requirements.secondary_domains]
            self.add_mean(scores, self.expertise, expertise_in, keys)
        if requirements.required_traits:
            self.add_mean(scores, self.traits, has_trait, list(requirements.required_traits))
        cdef bint wants_quality = requirements.quality_priority > 0.5
        cdef const double* other = self.column(SUCCESS_RATE if wants_quality else EFFICIENCY)
        cdef double base_weight = 0.7 if wants_quality else 0.6
        cdef double other_weight = 0.3 if wants_quality else 0.2
        for row in range(self.count):
            scores[row] = clamped((base_weight * scores[row] + other_weight * other[row]) * trust[row])
        return 0


cdef int update_row(dict made, Reader read, Py_ssize_t row, profile) except -1:
    for key, column in made.items():
        (<Column>column).values[row] = read(profile, key)
    return 0


cdef inline double clamped(double score) noexcept:
    return min(max(score, 0.0), 1.0)
