"""A disk with no room refuses changes, and loses none that it took."""

import pytest

from draftpick import Config, Selector, StoreError
from draftpick.store import compaction, exists
from tests.clock import Clock
from tests.store.helpers import Child, counts, cycle, files_limited_to, needs_fork, total, whole_log

pytestmark = needs_fork


def stored(folder):
    return total(Selector.open(folder, read_only=True))


@pytest.mark.parametrize("room", [0, 3, 16, 40])
def test_a_refused_change_is_neither_in_memory_nor_on_disk(data, folder, room, no_ticks):
    def work():
        with Selector.open(folder) as selector:
            pick = selector.select(task_type="work")
            with files_limited_to((data / "2.segment").stat().st_size + room):
                for change in (lambda: selector.record(pick, True), lambda: selector.add_agent("dee")):
                    with pytest.raises(StoreError, match=r"store\.data.*disk full"):
                        change()
                assert (total(selector), len(selector.agents)) == (30, 3)
                selector.select(task_type="work")
            assert stored(folder) == 30
            assert selector.record(pick, True)

    Child(work).result()
    reopened = Selector.open(folder, read_only=True)
    assert (total(reopened), total(reopened, "in_flight"), len(reopened.agents)) == (31, 1, 3)


def test_grouped_commits_wait_for_room(data, folder):
    def work():
        with Selector.open(folder, flush_interval=0.01) as selector, files_limited_to(100):
            cycle(selector, 5)
            with pytest.raises(StoreError, match="disk full"):
                selector.sync()

    Child(work).result()
    assert stored(folder) == 35


def test_close_says_what_it_could_not_save(data, folder):
    def work():
        selector = Selector.open(folder, flush_interval=3600)
        cycle(selector)
        with files_limited_to(100), pytest.raises(StoreError, match="were not saved"):
            selector.close()

    Child(work).result()
    assert stored(folder) == 30


def test_a_compaction_with_no_room_loses_nothing_and_leaves_no_draft(data, folder, no_ticks):
    def work():
        with Selector.open(folder, config=Config(selection_log=False)) as selector:
            selector.add_agents([f"agent-{number}" for number in range(500)])
        compaction.LEAST_WORTH_COMPACTING = 20_000
        with Selector.open(folder) as selector:
            selector.add_agents([f"more-{number}" for number in range(500)])
            before = whole_log(folder).snapshot
            compaction.LEAST_WORTH_COMPACTING = 0
            store = selector._connection.replica.store
            store.seal()
            with files_limited_to(1000):
                selector.close()
        return before

    assert Child(work).result() == whole_log(folder).snapshot
    assert not list(data.glob("*draft*"))
    reopened = Selector.open(folder, read_only=True)
    assert (total(reopened), len(reopened.history()), len(reopened.agents)) == (30, 30, 1003)


def test_half_a_store_is_never_left(folder):
    def work():
        with files_limited_to(10), pytest.raises(StoreError, match=r"can't create.*disk full"):
            Selector.open(folder)

    Child(work).result()
    assert not exists(folder)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("room", [100, 5000])
def test_an_upgrade_with_no_room_can_be_made_later(old_file, folder, room):
    def work():
        with files_limited_to(room), pytest.raises(StoreError, match="can't"):
            Selector.open(folder, clock=Clock())

    before = counts(Selector.open(folder, read_only=True, clock=Clock()))
    Child(work).result()
    with Selector.open(folder, clock=Clock()) as selector:
        assert counts(selector) == before
