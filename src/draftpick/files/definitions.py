"""Agents defined in Markdown files, each with its `name` in YAML front matter."""

import os
import re
from pathlib import Path

import yaml

from draftpick.errors import InvalidValue
from draftpick.files.formats import decode
from draftpick.limits import MAX_NAME_LENGTH

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_NAME_ENTRY = re.compile(r"""^["']?name["']?[ \t]*:.*(?:\n[ \t].*)*""", re.IGNORECASE | re.MULTILINE)


def read_agent_names(folder: str | os.PathLike[str], *, encoding: str = "utf-8") -> list[str]:
    """Return the names of the agents that Markdown files define, in the order of their paths.

    Args:
        folder: Searched with its subfolders. A file with no `name` in its front matter is passed over.
        encoding: The files' text encoding.

    Raises:
        InvalidValue: No file has a name, or one has a bad name or is in another encoding.
        OSError: The folder or a file can't be read.
    """
    root = Path(folder)
    root.stat()
    paths = sorted(path for path in root.rglob("*") if _is_definition(path)) if root.is_dir() else [root]
    names = [name for path in paths if (name := _name_in(path, encoding))]
    if not names:
        raise InvalidValue(f"{root}: no Markdown file has a name in its front matter")
    return list(dict.fromkeys(names))


def _is_definition(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".markdown") and not path.name.startswith(".") and path.is_file()


def _name_in(path: Path, encoding: str) -> str | None:
    text = re.sub(r"\r\n?", "\n", decode(str(path), path.read_bytes(), encoding))
    front = _FRONT_MATTER.match(text)
    # Only the name is parsed: descriptions often hold a bare ": ", which YAML forbids and agent tools allow.
    entry = front and _NAME_ENTRY.search(text, *front.span(1))
    if not entry:
        return None
    line = text.count("\n", 0, entry.start()) + 1
    try:
        # The base loader keeps 007 and no as text.
        (name,) = yaml.load(entry[0], yaml.BaseLoader).values()
    except (yaml.YAMLError, AttributeError, RecursionError):
        name = None
    if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise InvalidValue(
            f"{path}, line {line}: name must be YAML text of 1 to {MAX_NAME_LENGTH} characters"
        )
    return name.strip()
