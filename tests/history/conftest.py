import pytest

from draftpick import Config, Selector
from draftpick.store import compaction
from tests.store.conftest import folder, in_an_empty_folder, server, url  # noqa: F401


@pytest.fixture(params=["memory", "folder", "url", "folder, deferred", "folder, compacted", "url, compacted"])
def make(request, clock, monkeypatch):
    """Makes a selector. `settled(selector)` then moves all that it has into chunks, if it should."""
    place, _, mode = request.param.partition(", ")
    location, opened = None if place == "memory" else str(request.getfixturevalue(place)), []
    if mode == "compacted":
        monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 0)

    def make(agents=("ann", "bob"), *, strategy="uct", **settings):
        options = {"strategy": strategy, "config": Config(**settings), "clock": clock, "seed": 0}
        if location is None:
            return Selector(agents, **options)
        opened.append(
            Selector.open(location, agents, flush_interval=3600 if mode == "deferred" else None, **options)
        )
        return opened[-1]

    def settled(selector):
        if mode == "compacted":
            selector.sync()
            selector._connection.replica.compactor._compact(0)

    make.settled, make.location = settled, location
    yield make
    for selector in opened:
        selector.close()
