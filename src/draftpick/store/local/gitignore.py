"""The .gitignore that keeps a store's files out of git."""

import logging
import os
import shutil
from codecs import BOM_UTF8
from fnmatch import fnmatch
from pathlib import Path

from draftpick._base.fs import drafting, publish

HEADING = b"# draftpick's state and logs. To commit one of them, add a line below: !/NAME"
OUR_FILES = (
    "store.data",
    "store.sqlite*",
    "store.draft*",
    "store.unsent-*",
    "store.lock",
    "files.lock",
    "files.clock",
    "performance-stats*.json",
    ".performance-stats*.json.draft",
    ".gitignore.*.draft",
    "selection-log*.jsonl",
    "outcome-log*.jsonl",
    "reports/report-????-??-??.*",
)

logger = logging.getLogger("draftpick.store")


def ignore_in_git(folder: Path) -> None:
    """Have the .gitignore in `folder` name the store's files. A failure is only a warning."""
    path = folder / ".gitignore"
    try:
        if os.path.lexists(path):
            _add_missing(path)
        elif os.access(folder, os.W_OK) and folder.is_dir():  # Otherwise we leave nothing there.
            _write(path, [b"*", b"!/config.yaml"] if _is_ours_alone(folder) else _by_name(), b"")
    except OSError as error:
        logger.warning("can't write %s, so git may see the store's files: %s", path, error.strerror or error)


def _add_missing(path: Path) -> None:
    if path.is_symlink() or not path.is_file():  # Git follows no link here.
        raise OSError("it is not a plain file")
    content = path.read_bytes()
    lines = {line.rstrip(b" ") for line in content.removeprefix(BOM_UTF8).splitlines()}
    if b"*" not in lines and (missing := [pattern for pattern in _by_name() if pattern not in lines]):
        _write(path, missing, content)


def _write(path: Path, patterns: list[bytes], content: bytes) -> None:
    """Put patterns before what the file had. The last line that matches wins, so the user's own do."""
    mark = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    with drafting(path.with_name(f"{path.name}.{os.urandom(6).hex()}.draft")) as draft:
        if path.exists():
            shutil.copymode(path, draft)
        publish(draft, path, [mark, newline.join([HEADING, *patterns, b"", content.removeprefix(mark)])])


def _by_name() -> list[bytes]:
    return [f"/{name}".encode() for name in OUR_FILES]


def _is_ours_alone(folder: Path) -> bool:
    # The working folder is the user's even while it is empty.
    if Path.cwd().is_relative_to(folder.resolve()):
        return False
    names = [path.name for path in folder.iterdir() if path.name not in ("config.yaml", ".gitignore")]
    if "reports" in names and (folder / "reports").is_dir():
        names.remove("reports")
        names += [f"reports/{path.name}" for path in (folder / "reports").iterdir()]
    return all(any(fnmatch(name, pattern) for pattern in OUR_FILES) for name in names)
