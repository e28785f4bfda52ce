"""The file formats, and how a file's name chooses one."""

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
    """The format that was chosen, or else the one that the file's name ends in."""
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
