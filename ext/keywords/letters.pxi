# Turns text into letters: folded code points, each flagged with how it joins the one before.
# Keywords and texts both pass through here, so they always agree.

cdef enum:
    CODE_POINT = 0x1FFFFF
    STARTS_WORD = 1 << 21  # a keyword may start here, and end just before
    AFTER_GAP = 1 << 22  # white space or a separator came before it
    INLINE_LETTERS = 256
    NORMALISED_AT_ONCE = 256

cdef enum Kind:
    UNSEEN = 0
    LOWER  # also the letters of scripts with no case
    UPPER
    DIGIT
    ALONE  # a word by itself: punctuation, a symbol, or a character of a script with no spaces
    GAP
    MARK  # belongs to the character before it
    IGNORED
    KIND_COUNT

cdef struct Step:  # what to do with a character
    uint32_t flags
    uint8_t kept  # 1 if it becomes a letter
    uint8_t before  # the Kind that the next character follows

cdef struct Letters:
    uint32_t* items  # `inline_items`, or a block of the heap for a long text
    Py_ssize_t count
    uint32_t inline_items[INLINE_LETTERS]

# Korean has spaces, but joins its particles to the word, so each syllable stands alone too.
cdef tuple UNSPACED_SCRIPTS = (
    "CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "BOPOMOFO", "HANGUL CHOSEONG",
    "THAI", "LAO ", "KHMER", "MYANMAR", "TIBETAN",
)

# Filled as characters are met. Threads that race write the same byte.
cdef uint8_t kinds[0x110000]


cdef Kind look_up_kind(str character) except UNSEEN:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isspace() or character in "/\\\u200b" or category in ("Pc", "Pd"):
        return GAP
    if category == "Cf" or name.startswith("VARIATION SELECTOR"):
        return IGNORED
    if category[0] == "M" or name.startswith(("HANGUL JUNGSEONG", "HANGUL JONGSEONG")):
        return MARK
    if category[0] == "N":
        return DIGIT
    if category[0] != "L" or name.startswith(UNSPACED_SCRIPTS):
        return ALONE
    return UPPER if category in ("Lu", "Lt") else LOWER


cdef inline Kind kind_of(Py_UCS4 character) except UNSEEN:
    if kinds[<uint32_t>character] == UNSEEN:
        kinds[<uint32_t>character] = look_up_kind(character)
    return <Kind>kinds[<uint32_t>character]


cdef inline uint32_t fold(Py_UCS4 character, Kind kind) noexcept:
    if <uint32_t>character < 128:
        return <uint32_t>character | <uint32_t>(kind == UPPER) << 5
    # By way of upper case, which unites the two Greek sigmas.
    return <uint32_t>Py_UNICODE_TOLOWER(Py_UNICODE_TOUPPER(character))


cdef str normalised(str text):
    """Return the text in one spelling of accents, ligatures, full-width letters, sharp s and apostrophe."""
    # In pieces, because sorting a long run of combining marks takes quadratic time.
    pieces = [
        unicodedata.normalize("NFKD", text[start:start + NORMALISED_AT_ONCE])
        for start in range(0, len(text), NORMALISED_AT_ONCE)
    ]
    return "".join(pieces).replace("\u00df", "ss").replace("\u1e9e", "SS").replace("\u2019", "'")


cdef inline bint starts_word(Kind before, Kind kind, bint lower_follows) noexcept:
    if before == GAP or before == ALONE or kind == ALONE:
        return True
    if kind == UPPER:
        return before != UPPER or lower_follows  # camelCase, or the S of HTTPServer
    # oauth2 holds oauth, but the commit 3cd5 doesn't hold cd.
    return kind == DIGIT and before != DIGIT


cdef Step step_for(Kind before, Kind kind, bint lower_follows) noexcept:
    if kind == GAP or kind == IGNORED:
        return Step(0, 0, GAP if kind == GAP else before)
    if kind == MARK and before != GAP:
        return Step(0, 1, before)
    cdef uint32_t flags = AFTER_GAP if before == GAP else 0
    if starts_word(before, kind, lower_follows):
        flags |= STARTS_WORD
    return Step(flags, 1, kind)


cdef Step steps[<int>KIND_COUNT][<int>KIND_COUNT][2]


cdef void fill_steps() noexcept:
    cdef int before, kind, lower_follows
    for before in range(<int>KIND_COUNT):
        for kind in range(<int>KIND_COUNT):
            for lower_follows in range(2):
                steps[before][kind][lower_follows] = step_for(<Kind>before, <Kind>kind, lower_follows)


fill_steps()


cdef int read_letters(Letters* letters, str text) except -1:
    """Read a text into `letters`, whose `items` must be NULL. Call `free_letters` after, even on an error."""
    if not PyUnicode_IS_ASCII(text):
        text = normalised(text)
    cdef Py_ssize_t length = len(text), index, count = 0
    cdef int width = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef Py_UCS4 character
    cdef Kind before = GAP, kind, after
    cdef Step step
    cdef uint32_t* items = letters.inline_items
    if length > INLINE_LETTERS:
        items = <uint32_t*>allocate(length, sizeof(uint32_t))
    letters.items = items

    after = kind_of(PyUnicode_READ(width, data, 0)) if length else GAP
    for index in range(length):
        character, kind = PyUnicode_READ(width, data, index), after
        after = kind_of(PyUnicode_READ(width, data, index + 1)) if index + 1 < length else GAP
        if character == "." and before <= DIGIT and after <= DIGIT:
            kind = GAP  # inside a name, as in setup.py; elsewhere it ends a phrase
        # No branch on the kinds, since a CPU can't guess where words end.
        step = steps[<int>before][<int>kind][after == LOWER]
        items[count] = fold(character, kind) | step.flags
        count += step.kept
        before = <Kind>step.before
    letters.count = count
    return 0


cdef inline void free_letters(Letters* letters) noexcept:
    if letters.items != letters.inline_items:
        free(letters.items)
