"""Files that only their owner can read, and writing one so that a crash leaves the old content or the new."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def owner_only(path: str | os.PathLike[str], flags: int) -> int:
    """Open a file that others can't read, as an `opener` for `open`."""
    return os.open(path, flags, 0o600)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(0o700, parents=True, exist_ok=True)


@contextmanager
def drafting(draft: Path, mode: int = 0o600) -> Iterator[Path]:
    """Create an empty file for `publish`, and delete it if the block doesn't publish it."""
    try:
        draft.touch(mode, exist_ok=False)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def publish(
    draft: Path,
    path: Path,
    pieces: Iterable[bytes | memoryview] = (),
    put: Callable[[Path, Path], object] = os.replace,
) -> None:
    """Write any pieces to a draft, force it to the disk, and put it in the place of `path`.

    The new name is durable only after `sync_folder`.
    """
    with open(draft, "r+b") as file:
        file.writelines(pieces)
        file.flush()
        _sync(file.fileno())
    once_free(lambda: put(draft, path))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write to, which takes the place of a user's `path` if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # a device or a pipe is written to, never replaced
        return
    target = Path(os.path.realpath(path))
    try:
        with drafting(target.with_name(f".{os.urandom(6).hex()}{target.suffix}"), 0o666) as draft:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield draft
            publish(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def sync_file(path: Path) -> None:
    with open(path, "rb+", buffering=0) as file:
        _sync(file.fileno())


def sync_folder(path: Path) -> None:
    if sys.platform != "win32":  # which can't open a folder, and journals its names
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def once_free(use: Callable[[], Result]) -> Result:
    """Open or replace a file. Windows refuses that for a moment while another process does the other."""
    for _ in range(200 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return use()
        time.sleep(0.001)
    return use()


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # There a plain fsync leaves data in the drive's cache.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
