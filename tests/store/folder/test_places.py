"""What can go wrong with a file."""

import os
import shutil
import sqlite3
import stat
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from draftpick import Selector, StoreError
from draftpick.store import exists, file_lock, sync_thread
from draftpick.store.backends import mounts
from tests.store.helpers import AGENTS, Child, cycle, eventually, files_limited_to, needs_fork, total


@pytest.fixture
def path(folder):
    """Of a closed store with 30 outcomes in its log."""
    with Selector.open(folder, AGENTS) as selector:
        cycle(selector, 30)
    return folder / "store.sqlite"


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def replace_with_another_database(path):
    path.unlink()
    execute(path, "CREATE TABLE log (position, blob)")


DAMAGE = {
    "empty": lambda path: os.truncate(path, 0),
    "one byte": lambda path: os.truncate(path, 1),
    "half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "a page short": lambda path: os.truncate(path, path.stat().st_size - 4096),
    "a byte short": lambda path: os.truncate(path, path.stat().st_size - 1),
    "text": lambda path: path.write_text("agent,task_type,success\n" * 100),
    "another database": replace_with_another_database,
    "a flipped letter": lambda path: path.write_bytes(path.read_bytes().replace(b"bob", b"bop")),
    "a lost row": lambda path: execute(path, "DELETE FROM log WHERE position = 7"),
    "text for a blob": lambda path: execute(path, "UPDATE log SET blob = 'x' WHERE position = 7"),
    "no snapshot": lambda path: execute(path, "DELETE FROM snapshot"),
    "no log": lambda path: execute(path, "DROP TABLE log"),
    "a bad id": lambda path: execute(path, "UPDATE header SET store_id = '-1'"),
    "a bad retention": lambda path: execute(path, "UPDATE header SET retention_days = -1"),
}


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_named_and_left_alone(path, damage, read_only):
    DAMAGE[damage](path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(StoreError, match=r"store\.sqlite"):
        Selector.open(path.parent, AGENTS, read_only=read_only)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_newer_format_is_refused_untouched(path):
    execute(path, "PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=r"store\.sqlite has format 2.*upgrade draftpick"):
        Selector.open(path.parent)
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="platform: has no table of mounts")
def test_a_folder_on_a_network_disk_is_refused_unless_accepted(tmp_path, folder, monkeypatch):
    device = tmp_path.stat().st_dev
    monkeypatch.setattr(mounts, "MOUNT_TABLE", tmp_path / "mountinfo")
    mounts.MOUNT_TABLE.write_text(
        "20 1 999:1 / / rw shared:1 - ext4 /dev/vda rw\n"
        f"21 20 {os.major(device)}:{os.minor(device)} / /home rw - nfs4 files:/home rw\n"
    )
    with pytest.raises(StoreError, match=r"it is on nfs4.*accept_data_loss=True"):
        Selector.open(folder)
    assert not folder.exists()
    Selector.open(folder, accept_data_loss=True).close()
    assert exists(folder)


def test_a_file_is_no_folder(path):
    with pytest.raises(StoreError, match="is a file"):
        Selector.open(path)


def test_a_folder_may_have_any_name(tmp_path):
    folder = tmp_path / "50% of état #1"
    Selector.open(folder).close()
    assert exists(folder)


@pytest.mark.skipif(sys.platform == "win32", reason="platform: an open file can't be deleted")
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_store_that_is_deleted_while_open_is_noticed(path, is_replaced):
    selector = Selector.open(path.parent)
    shutil.rmtree(path.parent)
    if is_replaced:
        Selector.open(path.parent).close()
    for call in (selector.sync, lambda: cycle(selector), selector.close):
        with pytest.raises(StoreError, match="deleted or replaced"):
            call()
    assert total(Selector.open(path.parent, read_only=True)) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="platform: has no modes")
def test_every_file_is_its_owners_alone(folder):
    with Selector.open(folder, AGENTS) as selector:
        cycle(selector)
        Selector.open(folder).close()
        selector.sync()
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in [folder, *folder.iterdir()]}
    assert modes.pop(folder.name) == 0o700
    assert set(modes.values()) == {0o600}
    assert {"store.sqlite-wal", "selection-log.jsonl", "performance-stats.json"} < set(modes)


def test_a_lock_that_is_never_released_is_an_error(path, monkeypatch):
    monkeypatch.setattr(file_lock, "LOCK_TIMEOUT", 0.01)
    with Selector.open(path.parent) as selector:
        with closing(file_lock.FileLock(path.with_name("store.lock"))) as lock, lock:
            pick = selector.select(task_type="work")
            with pytest.raises(StoreError, match=r"another process has held .*store\.lock"):
                selector.record(pick, True)
        assert selector.record(pick, True)


@pytest.mark.skipif(sys.platform == "win32", reason="platform: an open file can't be deleted")
def test_writers_meet_at_a_new_lock_file_if_the_old_one_is_deleted(path, monkeypatch):
    monkeypatch.setattr(file_lock, "LOCK_TIMEOUT", 0.01)
    with Selector.open(path.parent) as selector:
        cycle(selector)
        path.with_name("store.lock").unlink()
        selector.sync()
        other = file_lock.FileLock(path.with_name("store.lock"))
        with closing(other), other, pytest.raises(StoreError, match="another process has held"):
            selector.add_agent("dee")


def test_commits_are_forced_to_the_disk_by_sync_by_close_and_in_the_background(path, monkeypatch):
    def is_forced():
        was_forced = Path(f"{path}-wal").stat().st_ino in forced
        forced.clear()
        return was_forced

    forced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: forced.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(sync_thread, "PERSIST_INTERVAL", 0)
    with Selector.open(path.parent) as staying:
        staying.add_agent("dee")
        eventually(lambda: Path(f"{path}-wal").stat().st_ino in forced)
        monkeypatch.setattr(sync_thread, "PERSIST_INTERVAL", 3600)
        with Selector.open(path.parent) as leaving:
            forced.clear()
            cycle(leaving)
            assert not is_forced()
            leaving.sync()
            assert is_forced()
            cycle(leaving)
        assert is_forced()


def test_a_copy_with_a_rollback_journal_gets_a_wal_again(path):
    copy = path.parent / "copy" / path.name
    copy.parent.mkdir()
    execute(path, f"VACUUM INTO '{copy}'")
    with Selector.open(copy.parent) as selector:
        cycle(selector)
        assert Path(f"{copy}-wal").exists()
        assert total(selector) == 31


def test_a_change_that_is_too_large_for_sqlite_is_refused(path):
    with Selector.open(path.parent) as selector:
        selector._connection.replica.store._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1000)
        with pytest.raises(StoreError, match="at most 1 GB"):
            selector.add_agents([f"agent-{number}" for number in range(200)])
        assert selector.agents == tuple(AGENTS)


@pytest.mark.skipif(sys.platform == "win32", reason="platform: an open file can't be deleted")
def test_closing_a_deleted_store_says_so_and_spares_the_wal_of_its_successor(path, monkeypatch):
    monkeypatch.setattr(sync_thread, "TICK", 3600)
    old = Selector.open(path.parent, flush_interval=3600)
    cycle(old)
    path.unlink()
    with Selector.open(path.parent, AGENTS) as new:
        cycle(new, 2)
        with pytest.raises(StoreError, match="deleted or replaced"):
            old.close()
        assert Path(f"{path}-wal").exists()
        assert total(Selector.open(path.parent, read_only=True)) == total(new)


def test_the_file_shrinks_back_after_a_burst(path):
    with Selector.open(path.parent, flush_interval=3600, selection_log=False) as selector:
        cycle(selector, 50_000)
    assert path.stat().st_size < 64 * 1024


@needs_fork
class TestFullDisk:
    def test_a_refused_change_is_neither_in_memory_nor_on_disk(self, path):
        def work():
            with Selector.open(path.parent) as selector:
                pick = selector.select(task_type="work")
                with files_limited_to(1000):
                    for change in (lambda: selector.record(pick, True), lambda: selector.add_agent("dee")):
                        with pytest.raises(StoreError, match=r"store\.sqlite.*disk full"):
                            change()
                    assert (total(selector), len(selector.agents)) == (30, 3)
                    selector.select(task_type="work")
                assert total(Selector.open(path.parent, read_only=True)) == 30
                assert selector.record(pick, True)

        Child(work).result()
        stored = Selector.open(path.parent, read_only=True)
        assert (total(stored), total(stored, "in_flight"), len(stored.agents)) == (31, 1, 3)

    def test_grouped_commits_wait_for_room(self, path):
        def work():
            with Selector.open(path.parent, flush_interval=0.01) as selector, files_limited_to(1000):
                cycle(selector, 5)
                with pytest.raises(StoreError, match="disk full"):
                    selector.sync()

        Child(work).result()
        assert total(Selector.open(path.parent, read_only=True)) == 35

    def test_close_says_what_it_could_not_save(self, path):
        def work():
            selector = Selector.open(path.parent, flush_interval=3600)
            cycle(selector)
            with files_limited_to(1000), pytest.raises(StoreError, match="were not saved"):
                selector.close()

        Child(work).result()
        assert total(Selector.open(path.parent, read_only=True)) == 30

    def test_half_a_store_is_never_left(self, folder):
        def work():
            with files_limited_to(5000), pytest.raises(StoreError, match="can't create"):
                Selector.open(folder)

        Child(work).result()
        assert not exists(folder)


@needs_fork
def test_a_read_only_folder_can_be_read_and_refuses_a_writer(path):
    def work():
        if os.getuid() == 0:  # Modes don't bind root.
            os.setuid(65534)
        for place in (copy, copy / "new"):
            with pytest.raises(StoreError, match=r"store\.sqlite: .*(read-only|Permission denied)"):
                Selector.open(place)
        return total(Selector.open(copy, read_only=True))

    with tempfile.TemporaryDirectory() as name:  # Unlike tmp_path, another user can reach it.
        copy = Path(name)
        Path(shutil.copy(path, copy)).chmod(0o444)
        copy.chmod(0o555)
        assert Child(work).result() == 30
        assert os.listdir(copy) == ["store.sqlite"]
