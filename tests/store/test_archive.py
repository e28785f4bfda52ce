"""Finding one pick's outcome in a history of many chunks."""

import pytest

from draftpick import InvalidPick, Outcome, Selector, StoreError
from draftpick._core.engine import batches_with, row_key
from draftpick.store import compaction
from draftpick.store.opening import store_at
from tests.store.helpers import AGENTS, total


@pytest.fixture
def in_a_chunk(location, monkeypatch):
    """Does an action in a selector of its own, whose closing makes a chunk of it."""
    monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 0)

    def in_a_chunk(action):
        with Selector.open(location, AGENTS, selection_log=False) as selector:
            return action(selector)

    return in_a_chunk


def work(selector, count=3000):
    picks = selector.select_many(["work"] * count)
    selector.record_many(picks, [True] * count)
    return picks


def chunks_of(location):
    store = store_at(location)
    store.header()
    chunks = list(store.history()[1])
    store.disconnect()
    return chunks


def test_amendments_in_later_chunks_add_up(location, in_a_chunk):
    pick = in_a_chunk(work)[1500]
    in_a_chunk(lambda selector: selector.amend(pick, success=False, cost=1.0))
    in_a_chunk(work)
    in_a_chunk(lambda selector: selector.amend(pick, cost=2.0))
    assert len(chunks_of(location)) >= 4
    assert in_a_chunk(lambda selector: selector.amend(pick, quality=0.5)) == Outcome(False, None, 0.5, 2.0)
    assert in_a_chunk(lambda selector: (total(selector), total(selector, "successes"))) == (6000, 5999)
    in_a_chunk(lambda selector: selector.forget(pick.agent))
    with pytest.raises(InvalidPick, match="forgotten"):
        in_a_chunk(lambda selector: selector.amend(pick, success=True))


def test_only_a_picks_batch_is_taken_but_all_are_checked(location, in_a_chunk):
    key, chunk = row_key(in_a_chunk(work)[0]), max(chunks_of(location), key=len)
    assert key in (batches := batches_with(chunk, key))
    assert len(batches) < len(chunk)
    with pytest.raises(StoreError, match="checksum"):
        batches_with(chunk[:-1] + bytes([chunk[-1] ^ 1]), key)
