"""Fuzzed segments: the native parser gathers what a plain one does, however the reading is cut up."""

import struct
import tempfile
from binascii import crc32
from pathlib import Path

from draftpick._core.segments import SEGMENT_SPAN, Segment

STORE_ID, NUMBER = 0x0123456789ABCDEF, 7
START = NUMBER * SEGMENT_SPAN
SALT = crc32(struct.pack("<QI", STORE_ID, NUMBER))
MAGIC, LAST_BYTE, SEAL = b"\xf7\xd9\xc5\xb3", b"n", 0x7FFFFFFF

_folder = tempfile.TemporaryDirectory()
PATH = Path(_folder.name, "segment")


def frame(payload, length=None):
    """As docs/store-folder.md gives it."""
    head = MAGIC + struct.pack("<II", len(payload) if length is None else length, crc32(payload))
    return head + struct.pack("<I", crc32(head, SALT)) + payload + LAST_BYTE


def seeds():
    one, two, seal = frame(b"one"), frame(bytes(range(200))), frame(b"", SEAL)
    return [
        one + two + frame(b""),
        one + seal + two,
        one + two[:40] + two[:9] + one + two[:-1],
        one + bytes(70) + two + seal,
        frame(one + seal) + frame(b"", 1 << 30) + frame(b"", 0xFFFFFFFF) + one,
    ]


def plainly_parsed(content):
    """Return the payloads of the sound frames before any seal, and whether there is one."""
    payloads, at = b"", 0
    while (at := content.find(MAGIC, at)) >= 0:
        if content.startswith(frame(b"", SEAL), at):
            return payloads, True
        length = int.from_bytes(content[at + 4 : at + 8], "little")
        payload = content[at + 16 : at + 16 + length]
        if len(payload) == length and content.startswith(frame(payload), at):
            payloads, at = payloads + payload, at + 17 + length
        else:
            at += 1
    return payloads, False


def check(content):
    PATH.write_bytes(content)
    segment, end = Segment(str(PATH), STORE_ID, NUMBER), START + len(content)
    scan = segment.scan(START, end, is_followed=True)
    assert (scan.payloads, scan.is_sealed) == plainly_parsed(content)
    assert scan.end == (START + SEGMENT_SPAN if scan.is_sealed else end)
    edges = [START, *(edge for gap in scan.gaps for edge in gap), end]
    assert edges == sorted(edges)
    assert set(scan.damage) <= {start for start, _ in scan.gaps}

    # A reader may come at any moment of a write. Only a frame within a frame could mislead it, and to
    # make one takes the store's id.
    early = segment.scan(START, START + crc32(content) % (len(content) + 1))
    if not early.is_sealed and MAGIC not in scan.payloads:
        late = segment.scan(early.end, end, is_followed=True)
        assert (early.payloads + late.payloads, late.end) == (scan.payloads, scan.end)
    return not scan.damage
