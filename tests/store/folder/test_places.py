"""Where a folder store can be, who may use it, and what happens when it goes."""

import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from draftpick import Selector, StoreError
from draftpick.store import exists
from draftpick.store.backends import mounts
from tests.store.helpers import AGENTS, Child, cycle, files_in, needs_fork, total

deletes_open_files = pytest.mark.skipif(sys.platform == "win32", reason="platform: can't delete an open file")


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


def test_a_file_is_no_folder(data):
    with pytest.raises(StoreError, match="is a file"):
        Selector.open(data / "header")


def test_a_folder_may_have_any_name(tmp_path):
    folder = tmp_path / "50% of état #1"
    Selector.open(folder).close()
    assert exists(folder)


def test_a_file_system_needs_no_hard_links(folder, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    Selector.open(folder).close()
    assert (folder / "store.sqlite").exists()


def test_a_copy_of_the_data_folder_is_a_whole_store(data, tmp_path):
    shutil.copytree(data, tmp_path / "copy" / data.name)
    with Selector.open(tmp_path / "copy") as selector:
        cycle(selector)
        assert total(selector) == len(selector.history()) == 31


@deletes_open_files
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_store_that_is_deleted_while_open_is_noticed(data, folder, is_replaced):
    selector = Selector.open(folder)
    shutil.rmtree(folder)
    if is_replaced:
        Selector.open(folder).close()
    for call in (selector.sync, lambda: cycle(selector), selector.close):
        with pytest.raises(StoreError, match="deleted or replaced"):
            call()
    assert total(Selector.open(folder, read_only=True)) == 0


@deletes_open_files
def test_closing_a_deleted_store_says_so_and_spares_its_successor(data, folder, no_ticks):
    old = Selector.open(folder, flush_interval=3600)
    cycle(old)
    shutil.rmtree(folder)
    with Selector.open(folder, AGENTS) as new:
        cycle(new, 2)
        before = files_in(data)
        with pytest.raises(StoreError, match="deleted or replaced"):
            old.close()
        assert files_in(data) == before
    assert total(Selector.open(folder, read_only=True)) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="platform: has no modes")
def test_every_file_is_its_owners_alone(data, folder):
    paths = [folder, *folder.rglob("*")]
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths} == {
        (True, 0o700),
        (False, 0o600),
    }
    assert {".segment", ".snapshot", ".chunk", ".sqlite", ".jsonl", ".json"} < {path.suffix for path in paths}


@needs_fork
@pytest.mark.parametrize("kind", ["data", "old_file"])
def test_a_read_only_folder_can_be_read_and_refuses_a_writer(request, folder, kind):
    def work():
        if os.getuid() == 0:  # Modes don't bind root.
            os.setuid(65534)
        for place in (copy, copy / "new"):
            with pytest.raises(StoreError, match=r"store\.data: .*(read-only|Permission denied)"):
                Selector.open(place)
        return total(Selector.open(copy, read_only=True))

    request.getfixturevalue(kind)
    expected = total(Selector.open(folder, read_only=True))
    with tempfile.TemporaryDirectory() as name:  # Unlike tmp_path, another user can reach it.
        copy = shutil.copytree(folder, Path(name), dirs_exist_ok=True)
        for path in (*copy.rglob("*"), copy):
            path.chmod(0o555 if path.is_dir() else 0o444)
        before = files_in(copy)
        assert Child(work).result() == expected
        assert files_in(copy) == before
