# Finds the English clauses that rule work out. A "not" that only describes, as in "the tests do not pass",
# rules nothing out, so most cues count only where a clause starts.

cdef enum Cue:
    COMMAND  # starts a clause, and rules out the rest of it
    NONE_OF  # likewise, if the clause is short or says that something isn't needed
    EXCLUSION  # rules out the rest of the clause, wherever it stands
    ABSENCE  # likewise, but may name the subject: "it works without a password"
    DISMISSAL  # follows the few words that it rules out
    KEEPING  # starts a clause that ends in one of AS_IT_IS
    CUE_COUNT

cdef const char* CUES[<int>CUE_COUNT]
CUES[<int>COMMAND] = b"do not|don't|dont|never mind|never|not|skip|ignore|omit|leave out|forget|refrain from"
CUES[<int>NONE_OF] = b"no"
CUES[<int>EXCLUSION] = (
    b"no need|don't need|do not need|don't want|do not want|don't have to|do not have to|need not|needn't|"
    b"instead of|rather than|except for|excluding|other than|sure not to|careful not to|try not to|"
    b"this is not|this isn't"
)
CUES[<int>ABSENCE] = b"without|avoid|except"
CUES[<int>DISMISSAL] = (
    b"not needed|not required|not necessary|isn't needed|isn't required|isn't necessary|"
    b"aren't needed|aren't required|aren't necessary|out of scope|can wait|"
    b"should not change|should not be changed|should not be touched|"
    b"must not change|must not be changed|must not be touched"
)
CUES[<int>KEEPING] = b"leave|keep"
cdef const char* AS_IT_IS = b"alone|untouched|unchanged|as is|as it is|as they are"
cdef const char* LEADS = b"and|but|so|please|just|also|then|you|should|must|let's|with"
cdef const char* TURNS = (
    b"but|just|only|instead|then|so|because|until|unless|before|and then|and just|and no|- |-- "
)
# After a cue, these ask for the work or tell of the writer: "don't forget the tests", "not sure why".
cdef const char* REVERSALS = b"forget|hesitate|skip|omit|ignore|only|just|know|understand|see|sure|all|able"

cdef enum:
    SHORT_CLAUSE = 4  # words
    LONGEST_LIST = 8  # items
    WINDOW_SLOTS = 1 << 15

# A window is the last five characters, at five bits each. One that is a gap and then the start of some cues
# has those in its slot, so the scan seldom has to stop, and then has few to try.
cdef uint8_t letter_bits[128]
cdef uint8_t slot_numbers[WINDOW_SLOTS]
cdef list phrases_by_number = [None]


cdef inline uint32_t slot_of(uint32_t window) noexcept:
    return window * <uint32_t>(0x9E3779B1U << 7) >> 17


cdef int fill_slots() except -1:
    cdef uint32_t window
    cdef dict by_slot = {}
    cdef int cue
    for character in range(128):
        letter_bits[character] = character & 31 if is_letter(character) else 0
    for cue in range(<int>CUE_COUNT):
        for phrase in (<bytes>CUES[cue]).split(b"|"):
            for follower in b" abcdefghijklmnopqrstuvwxyz":
                window = 0
                for character in (b"%b %c" % (phrase, follower))[:4]:
                    window = window << 5 | letter_bits[character]
                by_slot.setdefault(slot_of(window), {})[phrase] = None
    for slot, phrases in by_slot.items():
        slot_numbers[<uint32_t>slot] = len(phrases_by_number)
        phrases_by_number.append(b"|".join(phrases))
    return 0


fill_slots()


cdef str without_ruled_out(str text, bint keep_mentions):
    cdef Excerpt excerpt = excerpt_of(text)
    cdef const char* at = excerpt.start
    cdef const char* end = excerpt.end
    cdef uint32_t window = 0
    cdef int cue, number
    while at < end:
        window = window << 5 | letter_bits[<uint8_t>at[0]]
        at += 1
        number = slot_numbers[slot_of(window)]
        if unlikely(number) and at - excerpt.uncut >= 4 and not window >> 20 & 31:
            if past_choice(at - 4, <bytes>phrases_by_number[number]):
                for cue in range(<int>CUE_COUNT):
                    if cut_clause(excerpt, at - 4, <Cue>cue, keep_mentions):
                        break
    return excerpt.rest()


cdef bint cut_clause(Excerpt excerpt, const char* start, Cue cue, bint keep_mentions) except -1:
    """Cut what a cue at `start` rules out, and return whether there was one."""
    cdef const char* after = past_choice(start, CUES[<int>cue])
    if not after:
        return False
    after += strspn(after, b"*")  # emphasis
    if cue == COMMAND and after[0] == c":" and clause_start(excerpt, start, 0):
        excerpt.cut(start, past_bullets(after + strcspn(after, b".\n")))
        return True
    if after[0] != c" " and cue != DISMISSAL:  # as in no-op and skip_tests
        return False
    after = past_spaces(after)
    if cue == DISMISSAL:
        start = clause_start(excerpt, start, SHORT_CLAUSE)
        if not start:
            return False
    elif cue == ABSENCE:
        if keep_mentions and not is_gerund(after):
            return False
    elif cue != EXCLUSION:
        if not clause_start(excerpt, start, 0) or past_choice(after, REVERSALS):
            return False
        if cue == KEEPING and not says_soon(after, AS_IT_IS):
            return False
        if cue == NONE_OF and not is_short(after) and not says_soon(after, b"needed|required|necessary|or"):
            return False
    excerpt.cut(start, past_list(clause_end(after, PY_SSIZE_T_MAX)))
    return True


cdef inline bint ends_clause(const char* at) noexcept:
    if at[0] == c".":
        return not in_word(at[1])
    return not at[0] or not in_word(at[0]) and is_one_of(at[0], b",;:!?()\n")


cdef const char* next_word(const char* at) noexcept:
    """Return the start of the next word, or the end of the clause."""
    while not ends_clause(at) and at[0] != c" ":
        at += 1
    return past_spaces(at)


cdef const char* clause_end(const char* at, Py_ssize_t most_words) noexcept:
    """Return the end of the clause, or NULL if it has more words than that."""
    while not ends_clause(at) and not past_choice(at, TURNS):
        if not most_words:
            return NULL
        at, most_words = next_word(at), most_words - 1
    return at


cdef const char* clause_start(Excerpt excerpt, const char* at, int most_words) noexcept:
    """Return the start of the clause, or NULL if more words than that come before `at` in it."""
    cdef const char* start = at
    while True:
        while at > excerpt.uncut and not in_word(previous(at)):
            at -= 1
            if ends_clause(at) or at[0] == c"-" and at[1] == c" ":
                return start
        if at == excerpt.uncut:
            return start
        while at > excerpt.uncut and (in_word(previous(at)) or previous(at) == c"'"):
            at -= 1
        if past_choice(at, LEADS):
            return start
        if not most_words:
            return NULL
        start, most_words = at, most_words - 1


cdef inline bint is_short(const char* at) noexcept:
    return clause_end(at, SHORT_CLAUSE - 1) != NULL


cdef bint says_soon(const char* at, const char* choices) noexcept:
    for _ in range(SHORT_CLAUSE + 1):
        if past_choice(at, choices):
            return True
        at = next_word(at)
    return False


cdef bint is_gerund(const char* word) noexcept:
    cdef const char* end = word
    while is_letter(end[0]):
        end += 1
    return end - word > 4 and past_choice(end - 3, b"ing") != NULL


cdef const char* past_bullets(const char* end) noexcept:
    while end[0] == c"\n" and past_choice(past_spaces(end + 1), b"- |* |0. |0) "):
        end += 1 + strcspn(end + 1, b"\n")
    return end


cdef const char* past_list(const char* end) noexcept:
    """Return the end of a list that goes on from a comma, as in "tests, docs or CI", or else `end`."""
    cdef const char* at = end
    cdef const char* item
    for count in range(LONGEST_LIST):
        if at[0] != c",":
            break
        item = past_spaces(at + 1)
        at = past_choice(item, b"the |any |our ")
        at = at if at else item
        # "And" joins requests too, as in "don't deploy, fix it and test it", so it must come after one word.
        if past_choice(at, b"or|nor") or count and past_choice(at, b"and"):
            return clause_end(at, PY_SSIZE_T_MAX)
        if not past_choice(at, TURNS) and (
            past_choice(next_word(at), b"or|nor|and") or past_choice(next_word(next_word(at)), b"or|nor")
        ):
            return clause_end(at, PY_SSIZE_T_MAX)
        at = clause_end(at, 2)
        if not at:
            break
    return end
