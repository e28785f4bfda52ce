"""The English inflections of a keyword.

Keywords are expanded and texts are left alone, because a stemmer would take "author" for "authorization".
A made-up form such as "securitied" does no harm: no text holds it.
"""

import re
from collections.abc import Iterator, Sequence

_VOWELS = frozenset("aeiou")
_ONE_SHORT_SYLLABLE = re.compile("(?:qu|[^aeiou])*[aeiou][^aeiou]")
_WORD_AND_PARTICLE = re.compile("([a-z]+)( (?:up|down|in|out|on|off|back|over))")
_LAST_WORD = re.compile(r"(?<![^ _/.-])[a-z]+\Z")

_IRREGULAR = {
    "appendix": ("appendices",),
    "break": ("broke", "broken"),
    "build": ("built",),
    "buy": ("bought",),
    "child": ("children",),
    "choose": ("chose", "chosen"),
    "criteria": ("criterion",),
    "criterion": ("criteria",),
    "draw": ("drew", "drawn"),
    "find": ("found",),
    "freeze": ("froze", "frozen"),
    "hang": ("hung",),
    "hide": ("hid", "hidden"),
    "index": ("indices",),
    "make": ("made",),
    "matrix": ("matrices",),
    "pay": ("paid",),
    "person": ("people",),
    "rebuild": ("rebuilt",),
    "rewrite": ("rewrote", "rewritten"),
    "run": ("ran",),
    "schema": ("schemata",),
    "sell": ("sold",),
    "send": ("sent",),
    "steal": ("stole", "stolen"),
    "throw": ("threw", "thrown"),
    "write": ("wrote", "written"),
}


def spellings(keywords: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Yield each spelling with its keyword's index. The listed ones come first, and so outrank the rest."""
    for index, keyword in enumerate(keywords):
        yield keyword, index
    for index, keyword in enumerate(keywords):
        for form in inflections(keyword):
            yield form, index


def inflections(keyword: str) -> list[str]:
    """Return the other forms of a word, of a phrase's last word, or of the verb in one like "roll back"."""
    keyword = keyword.lower().strip()
    if keyword.isascii() and keyword.isalpha():
        return _forms(keyword)
    if verb := _WORD_AND_PARTICLE.fullmatch(keyword):
        return [f"{keyword}s", *(form + verb[2] for form in _forms(verb[1]))]
    if last := _LAST_WORD.search(keyword):
        return [keyword[: last.start()] + form for form in _forms(last[0])]
    return []


def _forms(word: str) -> list[str]:
    if len(word) < 3:
        # "prs" is the plural of "pr", but "its" is not that of "it".
        return [f"{word}s"] if len(word) == 2 and _VOWELS.isdisjoint(word) else []
    return [*_with_s(word), *_with_ed_and_ing(word), *_IRREGULAR.get(word, ())]


def _with_s(word: str) -> tuple[str, ...]:
    if word[-1] == "y" and word[-2] not in _VOWELS:
        return (f"{word[:-1]}ies",)
    if word.endswith("sis"):
        return (f"{word[:-2]}es",)
    if word.endswith(("ch", "o")):  # patches and epochs, echoes and typos
        return f"{word}es", f"{word}s"
    return (f"{word}es",) if word.endswith(("s", "x", "z", "sh")) else (f"{word}s",)


def _with_ed_and_ing(word: str) -> tuple[str, ...]:
    last = word[-1]
    if last == "e":
        return f"{word}d", f"{word}ing" if word[-2] in "eoy" else f"{word[:-1]}ing"
    if last == "y" and word[-2] not in _VOWELS:
        return f"{word[:-1]}ied", f"{word}ing"
    plain = f"{word}ed", f"{word}ing"
    if last in "aiouwxy" or word[-2] not in _VOWELS:
        return plain
    doubled = f"{word}{last}ed", f"{word}{last}ing"
    # "plan" gives "planned" and never "planed". In a longer word it depends on the stress.
    if _ONE_SHORT_SYLLABLE.fullmatch(word):
        return doubled
    return plain if word[-3] in _VOWELS else plain + doubled
