"""Fuzzed events, sealed with a valid checksum: they are refused as damage, or leave a working selector."""

from contextlib import suppress

from draftpick import Config, NoAgentAvailable, Selector, StoreError
from draftpick._core.engine import STRATEGIES, compact_log
from tests.clock import NOON, Clock
from tests.store.golden.events import Batch, read_golden
from tests.store.helpers import replica_port

CONFIG = Config(drift_detection=True, max_in_flight=4, time_weight=0.01, quality_weight=0.5)


def seeds():
    """The golden batches, which have an event of every kind. The first byte says which format."""
    return [
        bytes([format]) + batch.events
        for format in (1, 2)
        for batches in read_golden(format)[0].values()
        for batch in batches[-2:]
    ]


def check(content):
    events, clock = content[1:], Clock()
    blob = Batch(0, 0 if content[:1] == b"\1" else 2, 0, NOON, events).sealed()
    selector = Selector(
        ["ann", "bob"], strategy=STRATEGIES[len(events) % len(STRATEGIES)], config=CONFIG, clock=clock
    )
    work(selector, ["testing"])  # So that there are scores to keep up to date.
    try:
        replica_port(selector).apply(blob)
    except StoreError:
        return False
    selector.history().validate(full=True)
    for days in (0, 1, 100):
        work(selector, selector.view.summaries()[1][:4])
        assert selector.paused.keys() <= set(selector.agents)
        assert len(selector.changes) <= len(events)
        for pick in selector.open_picks()[:4]:
            assert selector.record(pick, True)
        clock.advance(days=days + 1)
    selector.stats().validate(full=True)
    # A snapshot that can't be read back would lose the store.
    try:
        once = compact_log([blob], CONFIG)
    except StoreError as error:
        if "later version" not in str(error):
            raise
    else:
        twice = compact_log([once.chunk.blob, once.snapshot], CONFIG)
        replica_port(Selector(config=CONFIG, clock=clock)).reload([twice.chunk.blob, twice.snapshot])
    return True


def work(selector, task_types):
    for task_type in task_types:
        ranked = selector.view.rank(selector.strategy, task_type, None)
        with suppress(NoAgentAvailable):
            pick = selector.select(task_type=task_type)
            assert pick.agent in [row.agent for row in ranked]
            assert selector.record(pick, False, duration=1.0)
