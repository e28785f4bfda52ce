"""What is forced to the disk, and what a store looks like after a power cut that takes the rest."""

import os
import random
import stat
import sys
from pathlib import Path

import pytest

from draftpick import Selector
from draftpick._base import fs
from draftpick.store import compaction, sync_thread
from tests.store.helpers import AGENTS, cycle, eventually, total

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="platform: can't sync a folder")

SECTOR = 512


class Disk:
    """Notes what each sync makes durable: a file's bytes, or a folder's names."""

    def __init__(self, root, before_sync):
        self.root, self.before_sync = root, before_sync
        self.descriptors, self.sizes, self.names = {}, {}, {}  # by inode

    def sync(self, descriptor):
        self.before_sync()
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            self.names[status.st_ino] = self.listing(self.hold(os.dup(descriptor)))
        else:
            self.sizes[status.st_ino] = status.st_size
            for path in self.root.rglob("*"):  # The descriptor may be only for writing.
                if path.stat().st_ino == status.st_ino:
                    self.hold(os.open(path, os.O_RDONLY))

    def hold(self, descriptor):
        """Keep a file open, so that it can come back after it was deleted."""
        inode = os.fstat(descriptor).st_ino
        if self.descriptors.setdefault(inode, descriptor) != descriptor:
            os.close(descriptor)
        return inode

    def is_folder(self, inode):
        return stat.S_ISDIR(os.fstat(self.descriptors[inode]).st_mode)

    def listing(self, inode):
        folder = self.descriptors[inode]
        return {name: self.hold(os.open(name, os.O_RDONLY, dir_fd=folder)) for name in os.listdir(folder)}

    def after_a_cut(self, dice):
        """Return each path's bytes, or None for a folder. A folder has its synced names, or its latest."""

        def walk(inode, path):
            if not self.is_folder(inode):
                yield path, self.content(inode, dice)
                return
            yield path, None
            for name, child in dice.choice([self.names.get(inode, {}), self.listing(inode)]).items():
                if path.parts or name.startswith("store."):
                    yield from walk(child, path / name)

        return dict(walk(self.hold(os.open(self.root, os.O_RDONLY)), Path()))

    def content(self, inode, dice):
        content = bytearray(os.pread(self.descriptors[inode], 1 << 20, 0))
        safe = self.sizes.get(inode, 0)
        zeroed = dice.choice([0, 0.3, 1])
        for sector in range(safe // SECTOR * SECTOR, len(content), SECTOR):
            if dice.random() < zeroed:
                start, end = max(sector, safe), min(sector + SECTOR, len(content))
                content[start:end] = bytes(end - start)
        return bytes(content[: dice.choice([safe, dice.randint(safe, len(content)), len(content)])])

    def close(self):
        for descriptor in self.descriptors.values():
            os.close(descriptor)


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("seed", range(int(os.environ.get("DRAFTPICK_POWER_CUTS", "2"))))
def test_the_store_opens_whole_with_all_that_was_synced(folder, tmp_path, monkeypatch, no_ticks, seed):
    dice, cuts, recorded, synced = random.Random(seed), [], [], set()
    folder.mkdir()
    disk = Disk(folder, lambda: cuts.append((disk.after_a_cut(dice), set(synced))))
    with monkeypatch.context() as patch:
        patch.setattr(fs, "_sync", disk.sync)
        patch.setattr(compaction, "LEAST_WORTH_COMPACTING", 16_000)
        with Selector.open(folder, AGENTS) as staying:
            for _ in range(3):
                with Selector.open(folder) as leaving:
                    for _ in range(2):
                        for selector in [staying, *dice.choices([staying, leaving], k=20), leaving]:
                            selector.record(selector.select(task_type="work"), True, duration=len(recorded))
                            recorded.append(len(recorded))
                        leaving.sync()
                        synced.update(recorded)
                    for _ in range(30):
                        leaving.record(leaving.select(task_type="work"), True, duration=len(recorded))
                        recorded.append(len(recorded))
                synced.update(recorded)
    disk.close()
    monkeypatch.setattr(fs, "_sync", lambda descriptor: None)

    assert any(path.suffix == ".chunk" for path in cuts[-1][0])
    for number, (image, promised) in enumerate(cuts):
        copy = tmp_path / f"cut-{number}"
        for path, content in image.items():
            (copy / path).mkdir() if content is None else (copy / path).write_bytes(content)
        with Selector.open(copy, AGENTS) as selector:
            found = selector.history()["duration"].to_pylist()
            assert promised <= set(found) <= set(recorded)
            assert total(selector) == len(found) == len(set(found))
            cycle(selector)
        assert total(Selector.open(copy, read_only=True)) == len(found) + 1


def test_commits_are_forced_to_the_disk_by_sync_by_close_and_in_the_background(data, folder, monkeypatch):
    def is_forced():
        was_forced = log in forced
        forced.clear()
        return was_forced

    log, forced = (data / "2.segment").stat().st_ino, []
    monkeypatch.setattr(fs, "_sync", lambda descriptor: forced.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(sync_thread, "PERSIST_INTERVAL", 0)
    with Selector.open(folder) as staying:
        staying.add_agent("dee")
        eventually(lambda: log in forced)
    monkeypatch.setattr(sync_thread, "PERSIST_INTERVAL", 3600)
    with Selector.open(folder) as leaving:
        forced.clear()
        cycle(leaving)
        assert not is_forced()
        leaving.sync()
        assert is_forced()
        cycle(leaving)
    assert is_forced()
