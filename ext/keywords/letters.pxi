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
        return <uint32_t>character | 32 if kind == UPPER else <uint32_t>character
    # By way of upper case, which unites the two Greek sigmas.
    return <uint32_t>Py_UNICODE_TOLOWER(Py_UNICODE_TOUPPER(character))


cdef str normalised(str text):
    """One spelling for accents, ligatures, full-width letters, the sharp s and the apostrophe."""
    # In pieces, because sorting a long run of combining marks takes quadratic time.
    pieces = [
        unicodedata.normalize("NFKD", text[start:start + NORMALISED_AT_ONCE])
        for start in range(0, len(text), NORMALISED_AT_ONCE)
    ]
    return "".join(pieces).replace("\u00df", "ss").replace("\u1e9e", "SS").replace("\u2019", "'")


cdef inline bint starts_word(Kind before, Kind kind, Kind after) noexcept:
    if before == GAP or before == ALONE or kind == ALONE:
        return True
    if kind == UPPER:
        return before != UPPER or after == LOWER  # camelCase, or the S of HTTPServer
    # oauth2 holds oauth, but the commit 3cd5 doesn't hold cd.
    return kind == DIGIT and before != DIGIT


cdef int read_letters(Letters* letters, str text) except -1:
    """`letters.items` must be NULL. Call `free_letters` afterwards, even on an error."""
    if not PyUnicode_IS_ASCII(text):
        text = normalised(text)
    cdef Py_ssize_t length = len(text), index, count = 0
    cdef int width = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef Py_UCS4 character
    cdef Kind before = GAP, kind, after
    cdef uint32_t flags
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
        if kind == GAP:
            before = GAP
        elif kind != IGNORED:
            flags = AFTER_GAP if before == GAP else 0
            if kind != MARK or before == GAP:
                if starts_word(before, kind, after):
                    flags |= STARTS_WORD
                before = kind
            items[count] = fold(character, kind) | flags
            count += 1
    letters.count = count
    return 0


cdef inline void free_letters(Letters* letters) noexcept:
    if letters.items != letters.inline_items:
        free(letters.items)
