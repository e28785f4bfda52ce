"""Damage is an error that names the store. What a crash leaves is no damage."""

import os
import shutil

import pytest

from draftpick import Selector, StoreError
from draftpick.store import compaction
from draftpick.store.backends.folder.files import Files
from draftpick.store.opening import store_at
from tests.store.helpers import AGENTS, cycle, files_in, total

LOG = "2.segment"


def cut(path, count):
    os.truncate(path, path.stat().st_size - count)


def from_another_store(data, name):
    Selector.open(other := data.parent.with_name("other"), AGENTS).close()
    shutil.copyfile(other / data.name / name.replace("2", "1"), data / name)


def zero_the_middle(path):
    content = path.read_bytes()
    path.write_bytes(content[:200] + bytes(512) + content[712:])


DAMAGE = {
    "an empty log": lambda data: os.truncate(data / LOG, 0),
    "a log that is a byte short": lambda data: cut(data / LOG, 1),
    "zeros in a log that was synced": lambda data: zero_the_middle(data / LOG),
    "text for a log": lambda data: (data / LOG).write_text("agent,task_type,success\n" * 100),
    "text after the log": lambda data: (data / LOG).write_bytes((data / LOG).read_bytes() + b"hello\n"),
    "another store's log": lambda data: from_another_store(data, LOG),
    "another store's snapshot": lambda data: from_another_store(data, "2.snapshot"),
    "another store's header": lambda data: from_another_store(data, "header"),
    "an empty snapshot": lambda data: os.truncate(data / "2.snapshot", 0),
    "a snapshot that is a byte short": lambda data: cut(data / "2.snapshot", 1),
    "one setting for the other": lambda data: shutil.copyfile(
        data / "history_limit", data / "retention_days"
    ),
    "a bad retention": lambda data: Files(data).configure(retention_days=10**9),
    "no data folder": shutil.rmtree,
    "an empty tombstone": lambda data: os.truncate(data.with_name("store.sqlite"), 0),
} | {
    f"no {name}": lambda data, name=name: (data / name).unlink()
    for name in (LOG, "2.snapshot", "header", "retention_days", "history_limit", "synced")
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_named_and_left_alone(data, folder, damage):
    DAMAGE[damage](data)
    before = files_in(folder)
    for read_only in [False] if "tombstone" in damage else [True, False]:
        with pytest.raises(StoreError, match=r"store\.(data|sqlite) is damaged.*draftpick repair"):
            Selector.open(folder, AGENTS, read_only=read_only)
    assert files_in(folder) == before


def test_a_lost_chunk_fails_only_the_history(data, folder):
    [chunk] = data.glob("history/*.chunk")
    chunk.unlink()
    with Selector.open(folder) as selector:
        cycle(selector)
        with pytest.raises(StoreError, match="history before segment 2 is missing"):
            selector.history()


def everything(folder):
    store = store_at(folder)
    header, (tail, chunks) = store.header(), store.history()
    return header, tail.snapshot, tail.blobs, list(chunks)


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("is_synced", [True, False])
def test_a_flipped_bit_in_any_byte_is_an_error(data, folder, is_synced):
    if not is_synced:
        Files(data).write_synced(0, ())
    unread = {".gitignore", "header.spare"}
    paths = [path for path in data.rglob("*") if path.is_file() and path.name not in unread]
    for path in paths if is_synced else [data / LOG]:
        with path.open("rb+", buffering=0) as file:
            for at, byte in enumerate(file.read()):
                for bit in range(8) if at < 32 else [at % 8]:
                    file.seek(at)
                    file.write(bytes([byte ^ 1 << bit]))
                    with pytest.raises(StoreError, match="is damaged"):
                        everything(folder)
                file.seek(at)
                file.write(bytes([byte]))
    assert total(Selector.open(folder, read_only=True)) == 30


def test_a_torn_tail_of_any_length_is_skipped_and_the_log_goes_on(data, folder):
    whole, synced = (data / LOG).read_bytes(), (data / "synced").read_bytes()
    store, (*_, [log], _) = store_at(folder), everything(folder)
    store.append(b"never acknowledged", None)
    frame = (data / LOG).read_bytes()[len(whole) :]
    for length in range(1, len(frame)):
        (data / LOG).write_bytes(whole + frame[:length])
        (data / "synced").write_bytes(synced)
        reader, writer = store_at(folder), store_at(folder)
        tail = reader.read(None)
        assert tail.blobs == [log]
        writer.append(b"next", None)
        writer.persist()  # The gap is now below what is known to be on the disk.
        assert reader.read(tail.end).blobs == [b"next"]
        assert everything(folder)[2] == [log + b"next"]


def test_a_frame_that_is_still_being_written_is_read_once_it_is_whole(data, folder):
    size, reader = (data / LOG).stat().st_size, store_at(folder)
    start = reader.read(None).end
    store_at(folder).append(b"slow", None)
    rest = (data / LOG).read_bytes()[size + 18 :]
    cut(data / LOG, len(rest))
    tail = reader.read(start)
    with (data / LOG).open("ab") as file:
        file.write(rest)
    assert (tail.blobs, reader.read(tail.end).blobs) == ([], [b"slow"])


def test_a_newer_format_is_refused_untouched(data, folder):
    Files(data).write_header(least_reader=3)
    before = files_in(folder)
    with pytest.raises(StoreError, match=r"store\.data has format 3.*upgrade draftpick"):
        Selector.open(folder)
    assert files_in(folder) == before


def test_the_next_append_after_a_later_versions_upgrade_is_refused(data, folder, no_ticks):
    selector = Selector.open(folder)
    cycle(selector)
    files = Files(data)
    files.write_header(least_reader=3)
    files.segment(2, to_append=True).seal()
    for call in (lambda: cycle(selector), selector.close):
        with pytest.raises(StoreError, match="has format 3"):
            call()
    files.write_header()
    assert total(Selector.open(folder, read_only=True)) == 31


def test_the_folder_shrinks_back_after_a_burst(data, folder, no_ticks):
    store_at(folder).configure(history_limit=0)
    with Selector.open(folder, flush_interval=3600, selection_log=False) as selector:
        cycle(selector, 50_000)
        selector.sync()
        assert sum(map(len, files_in(data).values())) > compaction.LEAST_WORTH_COMPACTING
    assert sum(map(len, files_in(data).values())) < 4096
