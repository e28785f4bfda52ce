"""A lock that excludes other processes."""

import os
import time
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from draftpick._base.fs import owner_only

LOCK_TIMEOUT = 30.0  # seconds


class FileLock:
    """A lock against other processes, and other FileLocks in this one. A process that dies lets go of it.

    It keeps its file open: filelock's own class reopens it each time, which costs more than a commit.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None

    def __enter__(self) -> None:
        try:
            waited = 0.0
            while True:
                if self._descriptor is None:  # in the loop, as a signal handler may close it
                    self._descriptor = owner_only(self._path, os.O_RDWR | os.O_CREAT)
                if lock_descriptor(self._descriptor, blocking=False):
                    return
                if waited > LOCK_TIMEOUT:
                    raise TimeoutError(f"another process has held {self._path} for too long")
                # Short pauses: with long ones, a busy writer would starve the rest.
                pause = min(0.0002 + waited / 10, 0.005)
                time.sleep(pause)
                waited += pause
        except BaseException:  # Ctrl-C may come just after the lock was taken.
            self.close()
            raise

    def __exit__(self, *error: object) -> None:
        if self._descriptor is not None:
            unlock_descriptor(self._descriptor)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)
