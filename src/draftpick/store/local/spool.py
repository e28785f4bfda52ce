"""A copy on this machine of the changes that wait for a server, so that they outlast their process."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from draftpick._base.fs import owner_only, sync_file, sync_folder
from draftpick.store.batches import each_sound_batch

logger = logging.getLogger("draftpick.store")


class Spool:
    """One selector's file of unsent batches, and the way to send those that others have left.

    A batch counts once however often it is sent, so anyone may send any file, even a living selector's.
    But it is skipped after a later one of its writer, so each file starts with the oldest that is unsent.
    """

    def __init__(self, folder: Path, store_id: int) -> None:
        self._folder, self._prefix = folder, f"store.unsent-{store_id}-"
        self.renew()

    def renew(self) -> None:
        """Go on in a new file, as the child of a fork must."""
        self.path, self._is_failing = self._new_path(), False
        self._last: bytes | None = None  # the newest blob in the file

    def keep(self, unsent: list[bytes]) -> bool:
        """See that the file has these blobs, and return whether it does. One thread at a time may call."""
        try:
            while unsent and not (unsent[-1:] == [self._last] and self.path.exists()):
                with open(self.path, "ab", opener=owner_only) as file:
                    blobs = _after(unsent, self._last if file.tell() else None)  # It may have been taken.
                    file.writelines(blobs)
                self._last = blobs[-1] if blobs else self._last
            self._is_failing = False
        except OSError as error:
            if not self._is_failing:
                logger.error("unsent changes will be lost if this process ends: %s", error)
            self._is_failing = True
        return not self._is_failing

    def drop_if_sent(self, unsent: list[bytes]) -> None:
        if (self._last or self._is_failing) and self._last not in unsent:
            with suppress(OSError):
                self.path.unlink()
            self.renew()

    def persist(self) -> None:
        if self._last:
            with suppress(OSError):
                sync_file(self.path)
                sync_folder(self._folder)

    def send_others(self, send: Callable[[list[bytes]], None]) -> None:
        """Call `send` with the batches of each other file for this store, and then delete that."""
        with suppress(OSError):
            for path in list(self._folder.glob(f"{self._prefix}*")):
                with suppress(OSError):  # Another process has just taken it, or on Windows has it open.
                    if path != self.path:
                        self._send(path.rename(self._new_path()), send)  # so that its writer adds no more

    def _send(self, path: Path, send: Callable[[list[bytes]], None]) -> None:
        content = path.read_bytes()
        batches = list(each_sound_batch(content))
        damage = len(content) - sum(map(len, batches))
        send(batches)
        if damage:
            logger.warning("%d bytes of the unsent changes in %s were damaged", damage, self._folder)
        path.unlink()

    def _new_path(self) -> Path:
        return self._folder / f"{self._prefix}{os.urandom(8).hex()}"


def _after(blobs: list[bytes], last: bytes | None) -> list[bytes]:
    """Return the blobs after `last`, or else all. It takes slices, as another thread may drop the first."""
    count = 4
    while last not in (newest := blobs[-count:]) and len(newest) == count:
        count *= 4
    return newest[newest.index(last) + 1 :] if last in newest else newest
