"""Finding the sound batches in bytes that may be damaged. docs/store-format.md has a batch's layout."""

import re
from binascii import crc32
from collections.abc import Iterator

_NUMBER = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
# The checksum, the length, then the writer, lane, number and time, and the length of the events.
_HEAD = re.compile(rb"(%b)(%b)(?:%b){3}.{8}(%b)" % ((_NUMBER,) * 4), re.DOTALL)


def sound_batches(content: bytes) -> bytes:
    """Return the batches that pass their checksums, in order, without whatever lies between them."""
    return b"".join(each_sound_batch(content))


def each_sound_batch(content: bytes) -> Iterator[bytes]:
    view, at = memoryview(content), 0
    while head := _HEAD.search(content, at):
        end = head.end(2) + _varint(head[2])
        is_shaped_right = end == head.end() + _varint(head[3]) <= len(content)
        if is_shaped_right and crc32(view[head.end(2) : end]) == _varint(head[1]):
            yield content[head.start() : end]
            at = end
        else:
            at = head.start() + 1


def _varint(encoded: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(encoded))
