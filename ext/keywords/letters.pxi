# Turns text into letters: folded code points, each flagged with how it joins the one before.
# Keywords and texts both pass through here, so they always agree.

cdef enum:
    CODE_POINT = 0x1FFFFF
    STARTS_WORD = 1 << 21  # a keyword may start here, and end just before
    AFTER_GAP = 1 << 22  # white space or a separator came before it
    IS_KEPT = 1 << 23  # The character becomes a letter.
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

ctypedef fused CodeUnit:
    uint8_t
    uint16_t
    uint32_t

cdef struct Letters:
    uint32_t* items  # `inline_items`, or a block of the heap for a long text
    uint32_t* starts  # the place of each word's first letter, and then `count`; in the same block
    Py_ssize_t count, words
    uint32_t inline_items[2 * INLINE_LETTERS + 2]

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


cdef inline uint32_t letter_for(Py_UCS4 character, Kind before, Kind kind, bint lower_follows) noexcept:
    if kind == GAP or kind == IGNORED:
        return 0
    cdef uint32_t letter = fold(character, kind) | IS_KEPT
    if kind == MARK and before != GAP:
        return letter
    return letter | AFTER_GAP * (before == GAP) | STARTS_WORD * starts_word(before, kind, lower_follows)


# What an ASCII character becomes after each kind, unless the next one has a say. A table, since a CPU
# can't guess where words end.
cdef uint32_t ascii_letters[<int>KIND_COUNT][128]
cdef uint32_t LOOKS_AHEAD = CODE_POINT


cdef int fill_ascii_letters() except -1:
    cdef int before, code
    cdef uint32_t letter
    for before in range(<int>KIND_COUNT):
        for code in range(128):
            letter = letter_for(code, <Kind>before, kind_of(code), False)
            if code == c"." or letter != letter_for(code, <Kind>before, kind_of(code), True):
                letter = LOOKS_AHEAD
            ascii_letters[before][code] = letter
    return 0


fill_ascii_letters()


cdef int read_letters(Letters* letters, str text) except -1:
    """Read a text into `letters`, whose `items` must be NULL. Call `free_letters` after, even on an error."""
    if not PyUnicode_IS_ASCII(text):
        text = normalised(text)
    cdef size_t length = len(text)
    letters.items = letters.inline_items
    if length > INLINE_LETTERS:
        letters.items = <uint32_t*>malloc((2 * length + 2) * sizeof(uint32_t)) if length < 1 << 28 else NULL
        if letters.items == NULL:
            raise MemoryError()
    letters.starts = letters.items + length + 1
    if PyUnicode_KIND(text) == 1:
        return read_characters(letters, <uint8_t*>PyUnicode_DATA(text), length)
    if PyUnicode_KIND(text) == 2:
        return read_characters(letters, <uint16_t*>PyUnicode_DATA(text), length)
    return read_characters(letters, <uint32_t*>PyUnicode_DATA(text), length)


cdef int read_characters(Letters* letters, CodeUnit* data, size_t length) except -1:
    cdef uint32_t* items = letters.items
    cdef uint32_t* starts = letters.starts
    cdef size_t index, count = 0, words = 0, before = GAP
    cdef uint32_t code, letter
    cdef Kind kind, after
    for index in range(length):
        code = data[index]
        letter = ascii_letters[before][code] if code < 128 else LOOKS_AHEAD
        if unlikely(letter == LOOKS_AHEAD):
            kind = kind_of(code)
            after = kind_of(data[index + 1]) if index + 1 < length else GAP
            if code == c"." and before <= DIGIT and after <= DIGIT:
                kind = GAP  # inside a name, as in setup.py; elsewhere it ends a phrase
            letter = letter_for(code, <Kind>before, kind, after == LOWER)
            if kind != IGNORED and (kind != MARK or before == GAP):
                before = kind
        else:
            before = kinds[code]
        items[count], starts[words] = letter, <uint32_t>count
        count += letter // IS_KEPT
        words += letter // STARTS_WORD & 1
    items[count], starts[words] = STARTS_WORD | AFTER_GAP, <uint32_t>count
    letters.count, letters.words = count, words
    return 0


cdef inline void free_letters(Letters* letters) noexcept:
    if letters.items != letters.inline_items:
        free(letters.items)
