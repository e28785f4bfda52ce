"""Files that only their owner can read, and writing one so that a crash leaves the old content or the new."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def owner_only(path: str | os.PathLike[str], flags: int) -> int:
    """Open a file that others can't read, as an `opener` for `open`."""
    return os.open(path, flags, 0o600)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(0o700, parents=True, exist_ok=True)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # a device or a pipe is written to, never replaced
        return
    target = Path(os.path.realpath(path))
    temp_path = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
    try:
        temp_path.touch(exist_ok=False)
        try:
            if target.exists():
                temp_path.chmod(stat.S_IMODE(target.stat().st_mode))
            yield temp_path
            with temp_path.open("rb+") as written:
                os.fsync(written.fileno())
            temp_path.replace(target)
        finally:
            temp_path.unlink(missing_ok=True)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
