"""Fuzzed events, sealed with a valid checksum: they are refused as damage, or leave a working selector."""

import math
import struct
from contextlib import suppress

from draftpick import Config, InvalidValue, NoAgentAvailable, Selector, StoreError
from draftpick._core.engine import STRATEGIES, Request, compact_log
from tests.clock import NOON, Clock
from tests.store.golden.events import Batch, read_golden, varint
from tests.store.helpers import replica_port

CONFIG = Config(drift_detection=True, max_in_flight=4, time_weight=0.01, quality_weight=0.5)
# The trust row, with vectors of one number: a trust, that number's deviation and mean, and their mass.
FINDINGS = b"".join(varint(gap) + struct.pack("<ff", 4, 2) for gap in (2, 4095, 1024, 513))
TRUST = bytes([0, 0, 0, 2]) + varint(20_000) + b"\1" + struct.pack("<d", 8) + FINDINGS + b"\0"
WEIGHTS = bytes([26, len(TRUST)]) + TRUST


def seeds():
    """The golden batches, which have every kind of event, and one more. The first byte is the format."""
    return [
        bytes([format]) + batch.events
        for format in (1, 2)
        for batches in read_golden(format)[0].values()
        for batch in batches[-2:]
    ] + [b"\2" + WEIGHTS]


def check(content):
    events, clock = content[1:], Clock()
    blob = Batch(0, 0 if content[:1] == b"\1" else 2, 0, NOON, events).sealed()
    strategy = "contextual" if bytes([26]) in events else STRATEGIES[len(events) % len(STRATEGIES)]
    selector = Selector(["ann", "bob"], strategy=strategy, config=CONFIG, clock=clock)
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
            assert selector.record(pick, False)
            with suppress(InvalidValue):  # Its trail may say that it had restrictions, which are unknown.
                if later := selector.escalate(pick):
                    assert selector.record(later, True)
        with suppress(NoAgentAvailable, InvalidValue):  # The vectors may have another length.
            pick = selector.select("poem query", task_type="docs", context={"n": 1}, features=[days])
            assert not math.isnan(pick.score)
            assert selector.record(pick, True, cost=0.5)
        assert not math.isnan(selector.spending().today)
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
        _, (_, names), _ = selector.view.rank(selector.strategy, Request(None, task_type), None)
        with suppress(NoAgentAvailable):
            pick = selector.select(task_type=task_type)
            assert pick.agent.encode() in names
            assert selector.record(pick, False, duration=1.0)
