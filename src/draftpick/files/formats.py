"""The file formats and text encodings."""

from pathlib import PurePath

from draftpick.errors import InvalidValue

FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "arrow")
_OTHER_ENDINGS = {
    "txt": "tsv",
    "ndjson": "jsonl",
    "pq": "parquet",
    "arrows": "arrow",
    "feather": "arrow",
    "ipc": "arrow",
}


def format_of(name: str, chosen: str | None) -> str:
    """Return the format that was chosen, or else the one that the file's name ends in."""
    ending = (chosen or PurePath(name).suffix[1:]).lower()
    found = _OTHER_ENDINGS.get(ending, ending)
    if found in FORMATS:
        return found
    if found in ("xlsx", "xls", "ods", "numbers"):
        raise InvalidValue(f"{name}: workbooks are not supported; use CSV")
    known = ", ".join(FORMATS)
    if chosen:
        raise InvalidValue(f"there is no format {chosen!r}; choose from {known}")
    raise InvalidValue(f"{name}: the name doesn't tell the format; give --format, one of {known}")


def decode(source: str, data: bytes, encoding: str) -> str:
    """Decode text, and drop a byte-order mark. An error names the line that isn't in `encoding`."""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        remedy = "save it as UTF-8, or give --encoding (such as cp1252 or utf-16)"
        raise InvalidValue(f"{source}, line {line}: the text is not {encoding}; {remedy}") from None
    except (LookupError, UnicodeError):
        raise InvalidValue(f"there is no text encoding {encoding!r}") from None
