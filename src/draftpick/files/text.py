"""Bytes as text."""

from draftpick.errors import InvalidValue


def decode(source: str, data: bytes, encoding: str) -> str:
    """The text, without a byte-order mark. An error names the line that isn't in `encoding`."""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        remedy = "save it as UTF-8, or give --encoding (such as cp1252 or utf-16)"
        raise InvalidValue(f"{source}, line {line}: the text is not {encoding}; {remedy}") from None
    except (LookupError, UnicodeError):
        raise InvalidValue(f"there is no text encoding {encoding!r}") from None
