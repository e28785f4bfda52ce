import pytest

from draftpick import Config, Selector
from draftpick.store import compaction
from tests.seams.conftest import fresh_registry  # noqa: F401
from tests.store.conftest import folder, in_an_empty_folder, server, url  # noqa: F401

AGENTS = ("ann", "bob", "cy", "di")


class Place:
    """Makes selectors, on one store if it has a location."""

    def __init__(self, location, mode, clock):
        self.location, self.mode, self.clock, self.opened = location, mode, clock, []

    def __call__(self, agents=AGENTS, *, strategy="uct", **settings):
        options = {"strategy": strategy, "config": Config(**settings), "clock": self.clock, "seed": 0}
        if self.location is None:
            return Selector(agents, **options)
        interval = 3600 if self.mode == "deferred" else None
        self.opened.append(Selector.open(self.location, agents, flush_interval=interval, **options))
        return self.opened[-1]

    def restart(self, selector):
        selector.sync()
        if self.mode == "compacted":
            selector._connection.replica.compactor._compact(0)
        selector.close()
        options = {"strategy": selector.strategy, "config": selector.config, "clock": self.clock}
        self.opened.append(Selector.open(self.location, **options))
        return self.opened[-1]


def place(request, clock, monkeypatch):
    kind, _, mode = request.param.partition(", ")
    if mode == "compacted":
        monkeypatch.setattr(compaction, "LEAST_WORTH_COMPACTING", 0)
    made = Place(None if kind == "memory" else str(request.getfixturevalue(kind)), mode, clock)
    yield made
    for selector in made.opened:
        selector.close()


@pytest.fixture(params=["memory", "folder"])
def make(request, clock, monkeypatch):
    yield from place(request, clock, monkeypatch)


@pytest.fixture(params=["folder", "folder, deferred", "folder, compacted", "url", "url, compacted"])
def stored(request, clock, monkeypatch):
    yield from place(request, clock, monkeypatch)
