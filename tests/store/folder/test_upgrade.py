"""A store of format 1 is upgraded. format_1/old_build.py has the tests with a real old process."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner
from filelock import FileLock

from draftpick import Selector, StoreError
from draftpick.cli import main
from draftpick.store import exists
from draftpick.store.backends.folder import format_1
from tests.clock import Clock
from tests.store.format_1.make_stores import HERE
from tests.store.helpers import AGENTS, Child, counts, files_in, total


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def replace_with_another_database(path):
    path.unlink()
    execute(path, "CREATE TABLE log (position, blob)")


def stored(folder):
    return counts(Selector.open(folder, read_only=True, clock=Clock()))


A_ROW = "position = (SELECT max(position) - 1 FROM log)"
DAMAGE = {
    "empty": lambda path: os.truncate(path, 0),
    "one byte": lambda path: os.truncate(path, 1),
    "half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "a page short": lambda path: os.truncate(path, path.stat().st_size - 4096),
    "a byte short": lambda path: os.truncate(path, path.stat().st_size - 1),
    "text": lambda path: path.write_text("agent,task_type,success\n" * 100),
    "another database": replace_with_another_database,
    "a flipped letter": lambda path: path.write_bytes(path.read_bytes().replace(b"star", b"stas")),
    "a lost row": lambda path: execute(path, f"DELETE FROM log WHERE {A_ROW}"),
    "text for a blob": lambda path: execute(path, f"UPDATE log SET blob = 'x' WHERE {A_ROW}"),
    "no snapshot": lambda path: execute(path, "DELETE FROM snapshot"),
    "no log": lambda path: execute(path, "DROP TABLE log"),
    "a bad id": lambda path: execute(path, "UPDATE header SET store_id = '-1'"),
    "a bad retention": lambda path: execute(path, "UPDATE header SET retention_days = -1"),
    "a later format": lambda path: execute(path, "PRAGMA user_version = 3"),
}


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_named_and_left_alone(old_file, folder, damage, read_only):
    DAMAGE[damage](old_file)
    before = files_in(folder)
    with pytest.raises(
        StoreError, match=r"store\.sqlite (is damaged|has format 3)|read .*store\.sqlite: no such table"
    ):
        Selector.open(folder, AGENTS, read_only=read_only)
    assert files_in(folder) == before


@pytest.mark.slow
def test_reading_never_upgrades(old_file, folder):
    before = files_in(folder)
    assert exists(folder)
    with Selector.open(folder, read_only=True, clock=Clock()) as selector:
        assert selector.record(selector.open_picks()[0], True)
        selector.history()
    for command in ("stats", "agents", "export -", "select task --dry-run", "classify task"):
        result = CliRunner().invoke(main, ["--store", str(folder), *command.split()])
        assert result.exit_code == 0, result.output
    assert files_in(folder) == before


def test_only_a_tombstone_is_left_of_the_old_file(old_file, folder):
    before = stored(folder)
    Selector.open(folder, clock=Clock()).close()
    assert [path.name for path in folder.glob("store.sqlite*")] == ["store.sqlite"]
    assert execute(old_file, "PRAGMA user_version") == [(2,)]
    assert execute(old_file, "SELECT * FROM sqlite_master") == []
    assert stored(folder) == before


def test_a_copy_with_a_rollback_journal_is_upgraded_too(old_file, folder, tmp_path):
    (copy := tmp_path / "copy").mkdir()
    execute(old_file, f"VACUUM INTO '{copy / old_file.name}'")
    with Selector.open(copy, clock=Clock()) as selector:
        assert counts(selector) == stored(folder)


def test_an_old_connection_keeps_what_is_in_its_wal_and_can_write_no_more(old_file, folder):
    with closing(sqlite3.connect(old_file, isolation_level=None)) as old:
        old.execute("UPDATE header SET retention_days = 77")
        with Selector.open(folder) as selector:
            assert selector.config.retention_days == 77
        for write in ("INSERT INTO log (blob) VALUES (x'00')", "UPDATE snapshot SET covers = 999"):
            with pytest.raises(sqlite3.Error, match="upgrade draftpick"):
                old.execute(write)
    Selector.open(folder).close()


def test_an_old_reader_delays_only_the_tombstone(old_file, folder):
    with closing(sqlite3.connect(old_file, isolation_level=None)) as old:
        old.execute("BEGIN")
        old.execute("SELECT * FROM header").fetchall()
        for _ in range(2):
            with Selector.open(folder, AGENTS, clock=Clock()) as selector:
                selector.observe("ann", "work", True)
        assert old_file.stat().st_size > 4096
    Selector.open(folder, clock=Clock()).close()
    assert (old_file.stat().st_size, stored(folder)["ann", "work", "attempts"]) == (4096, 2)


def test_an_old_writer_that_never_lets_go_is_an_error_and_nothing_changes(old_file, folder, monkeypatch):
    monkeypatch.setattr(format_1, "BUSY_TIMEOUT", 0.01)
    before = old_file.read_bytes()
    with FileLock(folder / "store.lock"):
        with pytest.raises(StoreError, match=r"store\.lock.* could not be acquired"):
            Selector.open(folder)
        assert old_file.read_bytes() == before
    Selector.open(folder).close()


def test_an_old_store_beside_a_new_one_is_never_replaced(data, folder):
    shutil.copyfile(HERE / "store.sqlite", folder / "store.sqlite")
    before = files_in(folder)
    with pytest.raises(StoreError, match="holds two stores"):
        Selector.open(folder)
    assert files_in(folder) == before


def open_at_once(folder, barrier, read_only):
    barrier.wait()
    with Selector.open(folder, AGENTS, clock=Clock(), read_only=read_only) as selector:
        selector.observe("ann", "work", True)
        return total(selector)


@pytest.mark.slow
@pytest.mark.parametrize("round_", range(3))
def test_many_processes_upgrade_and_read_at_once(old_file, folder, round_):
    before, barrier = stored(folder), Child.context.Barrier(8)
    least = total(Selector.open(folder, read_only=True, clock=Clock())) + 1
    children = [Child(open_at_once, folder, barrier, number > 5) for number in range(8)]
    assert min(child.result() for child in children) >= least
    assert stored(folder) == {**before, ("ann", "work", "attempts"): 6, ("ann", "work", "successes"): 6}
