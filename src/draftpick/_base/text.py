"""Text for people to read, in a terminal or a report."""

import re
import reprlib

# Control characters, line separators, what is no character and the marks that reorder text.
_NOT_TEXT = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"

_brief = reprlib.Repr()
_brief.maxstring, _brief.maxother, _brief.maxlevel = 80, 80, 2


def shown(value: object) -> str:
    """Return a repr that is short enough for a message."""
    try:
        return _brief.repr(str(value) if isinstance(value, str) else value)
    except ValueError:  # Python won't print an integer of thousands of digits.
        return "a huge number"


def plain(text: str) -> str:
    """Return `text` on one line, with whatever a terminal would obey spelled as an escape."""
    return text if text.isprintable() else re.sub(_NOT_TEXT, lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
