import shutil

import pytest

from draftpick import Selector
from draftpick.store import compaction, sync_thread
from tests.store.format_1.make_stores import HERE
from tests.store.helpers import AGENTS, cycle


@pytest.fixture
def no_ticks(monkeypatch):
    """Only the test's own calls reach the store."""
    monkeypatch.setattr(sync_thread, "TICK", 3600)


@pytest.fixture
def data(folder, monkeypatch):
    """The data folder of a closed store, with 20 outcomes in its snapshot and history and 10 in its log."""
    with monkeypatch.context() as patch:
        patch.setattr(sync_thread, "TICK", 3600)
        with Selector.open(folder, AGENTS) as selector:
            cycle(selector, 20)
            patch.setattr(compaction, "LEAST_WORTH_COMPACTING", 0)
    with Selector.open(folder) as selector:
        cycle(selector, 10)
    return folder / "store.data"


@pytest.fixture
def old_file(folder):
    """A store of format 1."""
    folder.mkdir()
    return shutil.copyfile(HERE / "store.sqlite", folder / "store.sqlite")
