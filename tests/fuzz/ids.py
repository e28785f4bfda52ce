"""Fuzzed ids of picks and teams, raw and with a valid checksum: refused, or settled exactly once."""

import struct
from base64 import urlsafe_b64encode
from binascii import crc32
from contextlib import suppress

from draftpick import InvalidPick, Selector
from draftpick._core.engine import compact_log, pick_of_id, picks_of_team
from tests.clock import NOON, Clock
from tests.store.helpers import replica_port, sealed_journal

STORE_ID = 7


def seeds():
    identity = b"\x01" + struct.pack("<QQd", 1, STORE_ID, NOON) + b"\x03ann\x07testing"
    pick, team = identity + b"\x00", identity + b"\x05trial\x03bob\x04zo\xc3\xab"
    return [pick, team, id_of("p", pick).encode(), id_of("t", team).encode()]


def check(content):
    selector = Selector(["ann"], clock=Clock())
    replica_port(selector).attach(STORE_ID, None, defer=True)
    settled = False
    for text in (content.decode(errors="surrogateescape"), id_of("p", content), id_of("t", content)):
        for read in (picks_of_team, lambda text: [pick_of_id(text)]):
            with suppress(InvalidPick):
                for pick in read(text):
                    assert pick_of_id(pick.id) == pick
                    assert pick.to_dict()["id"] == pick.id
                    settled |= selector.record(pick.id, True)
                    assert not selector.cancel(pick)
    compacted = compact_log([sealed_journal(selector)], selector.config)
    replica_port(selector).reload([compacted.snapshot, compacted.chunk.blob])  # The log stays readable.
    return settled


def id_of(letter, content):
    return letter + urlsafe_b64encode(content + struct.pack("<I", crc32(content))).decode().rstrip("=")
