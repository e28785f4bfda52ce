"""A file's bytes in Arrow's memory, where its readers need no copy of them.

Arrow's threads release their input late, and if that is Python's memory, freeing it at exit aborts.
"""

import io
import json
import os
from contextlib import suppress
from typing import BinaryIO

import pyarrow as pa

from draftpick.files.formats import check_size, decode

_BYTES_AT_A_TIME = 1 << 20


def read_path(path: str) -> pa.Buffer:
    with open(path, "rb") as stream:
        check_size(path, size := os.fstat(stream.fileno()).st_size)
        if not stream.seekable():
            return read_stream(path, stream)
        contents = pa.allocate_buffer(size)
        return contents[: stream.readinto(contents)]


def read_stream(source: str, stream: BinaryIO) -> pa.Buffer:
    contents = pa.BufferOutputStream()
    while some := stream.read(_BYTES_AT_A_TIME):
        contents.write(some)
        check_size(source, contents.tell())
    return contents.getvalue()


def as_one_cell(data: pa.Buffer, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, 1, [None, pa.array([0, len(data)], pa.int64()).buffers()[1], data])


def in_utf8(source: str, data: pa.Buffer, encoding: str | None) -> pa.Buffer:
    """Return text as valid UTF-8, with no byte-order mark. Most files are so already, and are not copied."""
    if encoding is None and json.detect_encoding(bytes(data[:4])) == "utf-8":
        with suppress(pa.ArrowInvalid):
            as_one_cell(data, pa.large_string()).validate(full=True)
            return data
    return read_stream(source, io.BytesIO(decode(source, bytes(data), encoding).encode(errors="replace")))
