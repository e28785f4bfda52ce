"""Arrow columns with fuzzed types, slices and buffers: valid ones agree with the reference; none crash."""

import random
from contextlib import suppress

import pyarrow as pa

import draftpick
from tests.tables.twins import DAY, NOW, agree

ROWS = 12
NAMES = [pa.string(), pa.large_string(), pa.string_view()]
NAMES += [pa.dictionary(index, pa.string()) for index in (pa.int8(), pa.uint16(), pa.int32(), pa.uint64())]
INTEGERS = [pa.int8(), pa.uint8(), pa.int16(), pa.uint16(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64()]
NUMBERS = [pa.float64(), pa.float32(), *INTEGERS]
AGENT = (["ann", "zoë", "a name that no view holds inline"], NAMES)
TASK_TYPE = (["testing", "ops"], NAMES)
OUTCOMES = {
    "agent": AGENT,
    "task_type": TASK_TYPE,
    "success": ([1, 0, 1], [pa.bool_(), *INTEGERS]),
    "duration": ([3, None, 40], NUMBERS),
    "quality": ([1, 0, None], NUMBERS),
    "timestamp": ([int(NOW), int(NOW) - DAY], [pa.float64(), pa.int64(), pa.uint32(), pa.timestamp("s")]),
}
STATISTICS = {
    "agent_name": AGENT,
    "task_type": TASK_TYPE,
    "attempts": ([5, 9, 2], NUMBERS),
    "successes": ([2, 0], NUMBERS),
    "in_flight": ([0, 1], NUMBERS),
    "average_cost": ([1, None], NUMBERS),
}


def seeds():
    return [random.Random(seed).randbytes(48) for seed in range(12)]


def check(content):
    stream = iter(content)

    def choose(options):
        return options[next(stream, 0) % len(options)]

    function, arguments, options, layout = choose(
        [
            ("aggregate", (), {"now": NOW}, OUTCOMES),
            ("score", (), {}, STATISTICS),
            ("top_k", (2,), {}, STATISTICS),
        ]
    )
    try:
        whole = pa.table({name: column(*layout[name], choose) for name in layout})
    except (pa.ArrowInvalid, pa.ArrowIndexError):  # PyArrow's own quick check caught it.
        return False
    start, middle, end = sorted(choose(range(ROWS + 1)) for _ in range(3))
    table = pa.concat_tables([whole[start:middle], whole[middle:end]])
    try:
        whole.validate(full=True)
    except (pa.ArrowInvalid, pa.ArrowIndexError):
        with suppress(draftpick.InvalidValue):
            getattr(draftpick, function)(table, *arguments, **options)
        return False
    return not isinstance(agree(function, table, *arguments, **options), str)


def column(values, types, choose):
    """Good values of some type, in buffers of which a few bytes may be overwritten."""
    kind, plain = choose(types), pa.array((values * ROWS)[:ROWS])
    array = (plain.dictionary_encode() if pa.types.is_dictionary(kind) else plain).cast(kind)
    buffers = [buffer and bytearray(buffer) for buffer in array.buffers()]
    for _ in range(choose([0, 0, 0, 0, 0, 0, 1, 3])):
        buffer = choose([buffer for buffer in buffers if buffer])
        buffer[choose(range(len(buffer)))] = choose(range(256))
    buffers = [buffer and pa.py_buffer(buffer) for buffer in buffers]
    if pa.types.is_dictionary(kind):
        return pa.DictionaryArray.from_buffers(kind, ROWS, buffers, array.dictionary)
    return pa.Array.from_buffers(kind, ROWS, buffers)
