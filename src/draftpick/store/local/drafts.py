"""Replacing a file that several processes write, with no lock."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def new_draft(path: Path, *, supersede: bool) -> Iterator[Path]:
    """Give an empty file beside `path` for `publish`, and delete it if it isn't published.

    To `supersede` is to delete the drafts that were begun earlier, so that none can be published later.
    The caller must gather its content within the block: then it has all that their writers had finished.
    """
    pattern = f".{glob.escape(path.stem)}.{'[0-9a-f]' * 12}{glob.escape(path.suffix)}.draft"
    earlier = list(path.parent.glob(pattern)) if supersede else []  # first, or two could delete each other's
    draft = path.with_name(f".{path.stem}.{os.urandom(6).hex()}{path.suffix}.draft")
    try:
        draft.touch(0o600, exist_ok=False)
        for other in earlier:
            with suppress(FileNotFoundError, PermissionError):  # Windows can't delete an open file.
                other.unlink()
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, path: Path, pieces: Iterable[bytes | memoryview]) -> None:
    """Fill a draft and put it in the place of `path`, unless it has been superseded."""
    with suppress(FileNotFoundError):
        with draft.open("r+b") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
