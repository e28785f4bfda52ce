"""Fuzzed events, sealed with a valid checksum: they are refused as damage, or leave a working selector."""

import shutil
import struct
import tempfile
from binascii import crc32
from contextlib import suppress
from pathlib import Path

from draftpick import Config, NoAgentAvailable, Selector, StoreError
from draftpick._core.engine import STRATEGIES, compact_log
from tests.clock import Clock
from tests.store.helpers import START, replica_port, whole_log

FIXTURE = Path(__file__).parents[1] / "store" / "format_1" / "first.sqlite"
CONFIG = Config(drift_detection=True, max_in_flight=4, time_weight=0.01, quality_weight=0.5)


def seeds():
    """The batches of the format's fixture, which has an event of every kind."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(FIXTURE, Path(folder, "store.sqlite"))
        log = whole_log(folder)
    batches = [compact_log([log.snapshot, *log.blobs], CONFIG), log.snapshot, *log.blobs]
    return list({len(events): events for events in map(first_events, batches)}.values())


def check(events):
    blob, clock = sealed(events), Clock(START)
    selector = Selector(
        ["ann", "bob"], strategy=STRATEGIES[len(events) % len(STRATEGIES)], config=CONFIG, clock=clock
    )
    work(selector, ["testing"])  # So that there are scores to keep up to date.
    try:
        replica_port(selector).apply(blob)
    except StoreError:
        return False
    for days in (0, 1, 100):
        work(selector, selector.view.summaries()[1][:4])
        assert selector.paused.keys() <= set(selector.agents)
        assert len(selector.changes) <= len(events)
        for pick in selector.open_picks()[:4]:
            assert selector.record(pick, True)
        clock.advance(days=days + 1)
    selector.stats().validate(full=True)
    # A snapshot that can't be read back would lose the store.
    replica_port(Selector(config=CONFIG, clock=clock)).reload(
        [compact_log([compact_log([blob], CONFIG)], CONFIG)]
    )
    return True


def work(selector, task_types):
    for task_type in task_types:
        ranked = selector.view.rank(selector.strategy, task_type, None)
        with suppress(NoAgentAvailable):
            pick = selector.select(task_type=task_type)
            assert pick.agent in [row.agent for row in ranked]
            assert selector.record(pick, False, duration=1.0)


def sealed(events):
    body = bytes(3) + struct.pack("<d", START) + varint(len(events)) + events
    return varint(crc32(body)) + varint(len(body)) + body


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def first_events(blob):
    rest = iter(blob)

    def number():
        byte = next(rest)
        return byte if byte < 0x80 else byte & 0x7F | number() << 7

    for _ in ("checksum", "size", "writer", "lane", "number"):
        number()
    for _ in range(struct.calcsize("d")):
        next(rest)
    return bytes(next(rest) for _ in range(number()))
