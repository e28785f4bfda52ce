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
    """Return a column of zeros."""
    cdef Column column = Column.__new__(Column)
    column.values = <double*>PyMem_Calloc(length + 1, sizeof(double))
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
    GROUP  # a place in TraitGroups
    FIXED_COLUMNS

ctypedef double (*Reader)(profile, key) except? -1


cdef double expertise_in(profile, key) except? -1:
    domain, when_absent = key
    return profile.expertise.get(domain, when_absent)


cdef inline double rating_of(profile, domain) except? -1:
    return profile.domain_ratings.get(domain, STARTING_RATING)


cdef double rating_in(profile, domain) except? -1:
    return scaled(rating_of(profile, domain))


cdef double has_trait(profile, trait) except? -1:
    return trait in profile.traits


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
        group = (profile.agent_type, tuple(profile.traits))
        cdef int number
        place = self.places.get(group)
        if place is None:
            place = len(self.packed) // sizeof(int)
            traits = [self.numbers.setdefault((False, trait), len(self.numbers)) for trait in set(group[1])]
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
cdef class ProfileTable:
    """Profiles, their names and their columns, in the same order. The number of rows never changes.

    In a cache's table, a row holds a StatedProfile until it is handed out, and a TrackedProfile after.
    """

    cdef readonly list profiles, names
    cdef readonly dict rows
    cdef public object arrow  # what keeps the table that `score_table` gets; None until one is wanted
    cdef object cache         # or None, if the table serves one selection
    cdef list encoded         # for a cache: each profile as the selector was given it, or None
    cdef bint has_stated
    cdef Py_ssize_t count
    cdef Column fixed
    cdef TraitGroups groups
    cdef dict expertise, ratings, traits  # made when first asked for, and then kept up to date

    def __cinit__(self, list names not None):
        """Each row is None, and unavailable, until it is read."""
        self.names, self.count, self.profiles = names, len(names), [None] * len(names)
        self.encoded = [None] * self.count
        self.rows = {name: row for row, name in enumerate(names)}
        self.fixed, self.groups = new_column(FIXED_COLUMNS * self.count), TraitGroups()
        self.expertise, self.ratings, self.traits = {}, {}, {}

    @staticmethod
    def of(list profiles not None):
        cdef ProfileTable table = ProfileTable([profile.name for profile in profiles])
        for row in range(table.count):
            table.read(row, profiles[row])
        return table

    def hand_out(self, list rows not None):
        """Return these rows' profiles, which plugins and users may keep."""
        for row in rows:
            if type(self.profiles[self.checked(row)]) is StatedProfile:
                self.track(rows)
                break
        return [self.profiles[self.checked(row)] for row in rows]

    cpdef list hand_out_all(self):
        if self.has_stated:
            self.track(range(self.count))
            self.has_stated = False
        return self.profiles

    cdef int track(self, rows) except -1:
        cdef size_t step
        cdef LongLoop loop = LongLoop(len(rows))
        note_edit = self.cache.edited.add
        with self.cache.rows_lock, loop:
            for step, row in enumerate(rows):
                if type(stated := self.profiles[self.checked(row)]) is StatedProfile:
                    self.profiles[row] = tracked_profile(stated, MethodType(note_edit, self.names[row]))
                loop.let_others_in(step)
        return 0

    cdef inline double* column(self, int which) noexcept:
        return self.fixed.values + which * self.count

    cdef inline const int* group_at(self, Py_ssize_t row) noexcept:
        return self.groups.at(<int>self.column(GROUP)[row])

    cdef inline Py_ssize_t checked(self, Py_ssize_t row) except -1:
        if not 0 <= row < self.count:
            raise IndexError(row)
        return row

    cdef int read(self, Py_ssize_t row, profile) except -1:
        """Fill a row. Only a cache fills EFFICIENCY and TRUST."""
        self.profiles[self.checked(row)] = profile
        self.has_stated |= type(profile) is StatedProfile
        if self.arrow is not None:
            self.arrow.stale_rows.add(row)
        self.column(GROUP)[row] = self.groups.place_of(profile)
        self.column(RATING)[row] = scaled(profile.elo_rating)
        self.column(SUCCESS_RATE)[row] = profile.success_rate
        self.column(AVAILABILITY)[row] = profile.availability
        self.column(COST)[row] = profile.cost_factor
        update_row(self.expertise, expertise_in, row, profile)
        update_row(self.ratings, rating_in, row, profile)
        return update_row(self.traits, has_trait, row, profile)

    cdef ProfileTable rearranged(self, list names):
        """Return a table of these agents, with the rows of those that this one has."""
        cdef ProfileTable other = ProfileTable(names)
        cdef Py_ssize_t row, former
        cdef int which
        other.cache, other.groups, other.has_stated = self.cache, self.groups, self.has_stated
        for row in range(other.count):
            if names[row] in self.rows:
                former = self.checked(self.rows[names[row]])
                other.profiles[row], other.encoded[row] = self.profiles[former], self.encoded[former]
                for which in range(FIXED_COLUMNS):
                    other.column(which)[row] = self.column(which)[former]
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
        for key in keys:
            column = self.kept(made, read, key)
            for row in range(self.count):
                sums.values[row] += column.values[row]
        for row in range(self.count):
            totals[row] += 0.1 * (sums.values[row] / length)
        return 0

    cdef int score_by_elo(self, requirements, double* scores) except -1:
        """Score every row as `elo_weighted` does."""
        domain = requirements.primary_domain
        cdef Column expertise = self.kept(self.expertise, expertise_in, (domain, USUAL_EXPERTISE))
        cdef Column rating = self.kept(self.ratings, rating_in, domain)
        cdef const double* overall = self.column(RATING)
        cdef const double* trust = self.column(TRUST)
        cdef Py_ssize_t row
        for row in range(self.count):
            scores[row] = base_score(overall[row], expertise.values[row], rating.values[row])
        if requirements.secondary_domains:
            keys = [(other, USUAL_SECONDARY_EXPERTISE) for other in requirements.secondary_domains]
            self.add_mean(scores, self.expertise, expertise_in, keys)
        if requirements.required_traits:
            self.add_mean(scores, self.traits, has_trait, list(requirements.required_traits))
        cdef bint wants_quality = requirements.quality_priority > 0.5
        cdef const double* merit = self.column(SUCCESS_RATE if wants_quality else EFFICIENCY)
        for row in range(self.count):
            scores[row] = final_score(scores[row], wants_quality, merit[row], trust[row])
        return 0


cdef int update_row(dict made, Reader read, Py_ssize_t row, profile) except -1:
    for key, column in made.items():
        (<Column>column).values[row] = read(profile, key)
    return 0
