# Gives each task of an experiment to a variant's strategy.

@cython.final
@cython.no_gc
cdef class Variant:
    cdef uint64_t last  # the highest 64 bits that draw it
    cdef str strategy
    cdef list labels    # one for each group

    def __cinit__(self, uint64_t last, str strategy not None, list labels not None):
        if not labels:
            raise ValueError("a variant needs a label")
        self.last, self.strategy, self.labels = last, intern(strategy), [<str?>label for label in labels]


@cython.final
cdef class Splitter:
    """A selector's `dispatch` for an experiment between native strategies, with no Python code on the way.

    Each of `variants` has the arguments of a Variant. `choose` takes the requests with a key, and those
    that come before a note of the `digest` is left.
    """

    cdef WritePort port
    cdef list variants
    cdef str digest
    cdef object choose
    cdef Notes noted_in  # the last in which that note was seen

    def __cinit__(self, WritePort port not None, list variants not None, str digest not None, choose):
        if not variants:
            raise ValueError("an experiment needs variants")
        self.port, self.digest, self.choose = port, digest, choose
        self.variants = [Variant(*variant) for variant in variants]

    cdef object pick(self, Request request):
        cdef Core core = self.port.core
        cdef Py_ssize_t place = 0
        cdef uint64_t bits
        if request.key is not None:
            return self.choose(request)
        with cython.critical_section(core):
            if self.noted_in is not core.state.ledger.notes:
                if core.state.ledger.notes.get(SPLITS, self.digest) is None:
                    return self.choose(request)
                self.noted_in = core.state.ledger.notes
            bits = next_u64(&core.rng)
        while place < len(self.variants) - 1 and bits > (<Variant>self.variants[place]).last:
            place += 1
        cdef Variant variant = <Variant>self.variants[place]
        request.label = <str>variant.labels[bits % <uint64_t>len(variant.labels)]
        return self.port.pick(variant.strategy, request)

    def __call__(self, Request request not None):
        return self.pick(request)
