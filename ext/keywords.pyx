"""The keyword matcher, whose time is linear in the text and all but flat in the keywords.

Spellings are known by their letters, without the gaps between words, and are looked up from each start
of a word. A spelling matches if it ends where a word does, and the text has no gap that the spelling
lacks: "use case" is found in useCase, and "github" in GitHub, but "adr" not in "a dr".
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memchr, memcpy, strchr, strcspn, strlen, strspn

import unicodedata


cdef extern from "Python.h":
    bint unlikely(bint condition) nogil  # Cython's own macro
    bint PyUnicode_IS_ASCII(object text)
    Py_UCS4 Py_UNICODE_TOLOWER(Py_UCS4 character)
    Py_UCS4 Py_UNICODE_TOUPPER(Py_UCS4 character)


cdef void* allocate(size_t count, size_t size) except NULL:
    cdef void* block = calloc(count + 1, size)
    if block == NULL:
        raise MemoryError()
    return block


include "keywords/letters.pxi"
include "keywords/lexicon.pxi"
include "keywords/excerpt.pxi"
include "keywords/pasted.pxi"
include "keywords/ruled_out.pxi"

cdef enum:
    LETTERS_WORTH_RELEASING_THE_GIL = 10_000


cpdef str request_in(str text, bint keep_mentions=False):
    """Return the request in a text: what is left without what was pasted, injected or ruled out.

    `keep_mentions` keeps what a sentence may be about: a path, a span of code, or a thing said to be absent.
    A step that would leave no word is not taken, except that injected elements are always cut.
    """
    if text is None:
        raise TypeError("text must be a str")
    cdef str written = without_pasted(text, keep_mentions, False)
    if written is not text and not has_words(written):
        written = without_pasted(text, keep_mentions, True)
    cdef str wanted = without_ruled_out(written, keep_mentions)
    return wanted if wanted is written or has_words(wanted) else written


@cython.final
cdef class Matcher:
    """A set of (spelling, keyword) pairs, where a keyword is a number. Of equal spellings, the first wins."""

    cdef Lexicon lexicon

    def __cinit__(self, spellings):
        cdef Letters letters
        cdef int32_t keyword
        for spelling, keyword in spellings:
            if keyword < 0:
                raise ValueError("a keyword's number can't be negative")
            letters.items = NULL
            try:
                read_letters(&letters, <str?>spelling)
                add_spelling(&self.lexicon, &letters, keyword)
            finally:
                free_letters(&letters)
        index_spellings(&self.lexicon)

    def __dealloc__(self):
        free_lexicon(&self.lexicon)

    def present(self, str text not None):
        """Return the set of keywords in the text, even those that overlap or share a spelling."""
        cdef Letters letters
        cdef Walk walk
        cdef Py_ssize_t word
        cdef int32_t keyword
        found = set()
        letters.items = NULL
        try:
            read_letters(&letters, text)
            for word in range(letters.words):
                walk = walk_from(&letters, word)
                while advance(&self.lexicon, &letters, &walk):
                    keyword = next_keyword(&self.lexicon, &letters, &walk)
                    while keyword >= 0:
                        found.add(keyword)
                        keyword = next_keyword(&self.lexicon, &letters, &walk)
        finally:
            free_letters(&letters)
        return found

    cdef int find(self, Letters* letters, str text) except -1:
        """Leave the text's keywords, in order, in `letters`. Where they overlap, the first and longest."""
        read_letters(letters, text)
        if letters.count < LETTERS_WORTH_RELEASING_THE_GIL:
            keep_keywords(&self.lexicon, letters)
        else:
            with nogil:
                keep_keywords(&self.lexicon, letters)
        return 0


cdef struct Vote:
    double weight
    double left  # what the next mention is worth; `weight` between calls
    Py_ssize_t first_type  # its types in `Tally.types` end where the next keyword's begin


@cython.final
cdef class Tally:
    """The weights of keywords. Each repeat of a keyword is worth half of the mention before it.

    `votes` has, for each keyword of `spellings`, its weight and the numbers of the types that it is for.
    """

    cdef Matcher matcher
    cdef Vote* votes
    cdef int32_t* types
    cdef double* totals  # for each type; zero between calls

    def __cinit__(self, spellings, votes):
        spellings = list(spellings)
        votes = [(weight, list(types)) for weight, types in votes]
        flat = [number for _, types in votes for number in types]
        if min(flat, default=0) < 0 or any([keyword >= len(votes) for _, keyword in spellings]):
            raise ValueError("a keyword or a type is out of range")
        self.matcher = Matcher(spellings)
        self.votes = <Vote*>allocate(len(votes) + 1, sizeof(Vote))
        self.types = <int32_t*>allocate(len(flat), sizeof(int32_t))
        for index, number in enumerate(flat):
            self.types[index] = number
        self.totals = <double*>allocate(max(flat, default=0) + 1, sizeof(double))
        for index, (weight, types) in enumerate(votes):
            self.votes[index].weight = self.votes[index].left = weight
            self.votes[index + 1].first_type = self.votes[index].first_type + len(types)

    def __dealloc__(self):
        free(self.votes)
        free(self.types)
        free(self.totals)

    def best_for_request(self, str text not None):
        """Return the best type for the text's request, or failing that for what the request mentions."""
        cdef str request = request_in(text), wider
        cdef int32_t winner = self.best(request)
        if winner >= 0 or request is text:
            return winner
        wider = request_in(text, True)
        return winner if wider == request else self.best(wider)

    cpdef int32_t best(self, str text) except -2:
        """Return the type with the most weight, or -1. Of equals, the one that the text mentions first."""
        if text is None:
            raise TypeError("text must be a str")
        cdef Letters found
        cdef int32_t winner
        found.items = NULL
        try:
            self.matcher.find(&found, text)
            with cython.critical_section(self):
                self.add_up(&found)
                winner = self.take_winner(&found)
        finally:
            free_letters(&found)
        return winner

    def evidence(self, str text not None):
        """Return the weight that each keyword of the text adds to each of its types, in order of mention."""
        cdef Letters found
        cdef Py_ssize_t index
        mentions = {}
        found.items = NULL
        try:
            self.matcher.find(&found, text)
            for index in range(found.count):
                mentions[found.items[index]] = mentions.get(found.items[index], 0) + 1
        finally:
            free_letters(&found)
        return {
            keyword: self.votes[keyword].weight * (2 - 2 * 0.5 ** <double>count)
            for keyword, count in mentions.items()
        }

    cdef void add_up(self, Letters* found) noexcept:
        """Fill `totals`, and drop the repeats from `found`."""
        cdef Py_ssize_t index, place, distinct = 0
        cdef Vote* vote
        for index in range(found.count):
            vote = &self.votes[found.items[index]]
            if vote.left == vote.weight:
                found.items[distinct] = found.items[index]
                distinct += 1
            vote.left /= 2
        found.count = distinct
        for index in range(distinct):
            vote = &self.votes[found.items[index]]
            for place in range(vote.first_type, vote[1].first_type):
                self.totals[self.types[place]] += 2 * (vote.weight - vote.left)
            vote.left = vote.weight

    cdef int32_t take_winner(self, const Letters* found) noexcept:
        """Return the winner in `totals` and clear it, visiting only the types that the text mentions."""
        cdef Py_ssize_t index, place
        cdef const Vote* vote
        cdef int32_t winner = -1, number
        cdef double most = 0
        for index in range(found.count):
            vote = &self.votes[found.items[index]]
            for place in range(vote.first_type, vote[1].first_type):
                number = self.types[place]
                if self.totals[number] > most:
                    winner, most = number, self.totals[number]
                self.totals[number] = 0
        return winner
