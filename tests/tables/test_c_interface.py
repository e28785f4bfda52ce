"""What Arrow's C interfaces allow a producer to do, and PyArrow's own never does.

The table functions import a stream through PyArrow, so each case also goes straight to the native reader.
"""

import ctypes
import errno
import gc
from contextlib import nullcontext
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p

import pyarrow as pa
import pytest

import draftpick
from draftpick import InvalidValue
from draftpick._core.tables import Grouper
from draftpick.tables import statistics_table
from tests.tables.twins import NOW, agree, assert_same, random_outcomes, random_statistics, replaced

OUTCOMES = random_outcomes(90)


class Array(ctypes.Structure):
    pass


Array._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    ("dictionary", POINTER(Array)),
    ("release", c_void_p),
]
GET_NEXT = CFUNCTYPE(c_int, c_void_p, POINTER(Array))
RELEASE = CFUNCTYPE(None, POINTER(Array))
CALLBACKS = ctypes.PYFUNCTYPE(POINTER(c_void_p), ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Producer:
    """PyArrow's stream of a table. `edit` may change each batch, or return an error code in its place."""

    def __init__(self, table, edit=lambda batch: None):
        self.table, self.edit, self.unreleased = table, edit, 0
        self._callbacks = GET_NEXT(self._get_next), RELEASE(self._release)

    def __arrow_c_stream__(self, requested_schema=None):
        capsule = self.table.to_reader(max_chunksize=30).__arrow_c_stream__()
        callbacks = CALLBACKS(capsule, b"arrow_array_stream")
        self._real_get_next = GET_NEXT(callbacks[1])
        callbacks[1] = ctypes.cast(self._callbacks[0], c_void_p)
        return capsule

    def _get_next(self, stream, batch):
        self._real_get_next(stream, batch)
        if not batch[0].release:
            return 0
        self._real_release = RELEASE(batch[0].release)
        batch[0].release = ctypes.cast(self._callbacks[1], c_void_p)
        self.unreleased += 1
        code = self.edit(batch[0])
        if code:
            self._release(batch)
        return code or 0

    def _release(self, batch):
        self.unreleased -= 1
        self._real_release(batch)


def natively(outcomes):
    config = draftpick.Config()
    grouper = Grouper(NOW, config.retention_days, config.decay_factor, "baseline")
    if grouper.add(outcomes) >= 0:
        raise InvalidValue("a bad row")
    return statistics_table(grouper.agents(), grouper.task_types(), grouper.summaries())


def publicly(outcomes):
    return draftpick.aggregate(outcomes, now=NOW)


@pytest.fixture(params=[natively, publicly])
def aggregate(request):
    return request.param


def test_null_counts_may_be_left_uncounted(aggregate):
    def forget_counts(batch):
        for column in batch.children[: batch.n_children]:
            column[0].null_count = -1

    assert_same(aggregate(Producer(OUTCOMES, forget_counts)), publicly(OUTCOMES))


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize("cost", [1.0, -1.0])
def test_each_batch_is_released_once_even_after_a_refusal(aggregate, cost):
    producer = Producer(replaced(OUTCOMES, cost=[1.0] * 40 + [cost] * 50))
    with pytest.raises(InvalidValue) if cost < 0 else nullcontext():
        aggregate(producer)
    gc.collect()
    assert producer.unreleased == 0


@pytest.mark.parametrize(
    ("code", "error"), [(errno.EIO, (OSError, InvalidValue)), (errno.ENOMEM, MemoryError)]
)
def test_an_error_code_without_a_message(aggregate, code, error):
    with pytest.raises(error):
        aggregate(Producer(OUTCOMES, lambda batch: code))


def test_a_released_stream_is_refused(aggregate):
    class Spent:
        capsule = OUTCOMES.__arrow_c_stream__()

        def __arrow_c_stream__(self, requested_schema=None):
            return self.capsule

    pa.table(Spent())
    with pytest.raises(ValueError, match="released"):
        aggregate(Spent())


def test_the_offset_of_a_batch_is_honoured_or_refused():
    sliced = pa.chunked_array([OUTCOMES[3:].to_struct_array().chunk(0)[7:]])
    assert_same(natively(sliced), publicly(OUTCOMES[10:]))
    with pytest.raises(InvalidValue, match="offset"):
        publicly(sliced)


def test_a_null_row_is_refused(aggregate):
    (batch,) = OUTCOMES[:2].to_batches()
    rows = pa.StructArray.from_arrays(batch.columns, batch.schema.names, mask=pa.array([False, True]))
    with pytest.raises(ValueError, match="null"):
        aggregate(pa.chunked_array([rows]))


def test_the_indices_of_a_dictionary_are_never_taken_for_its_numbers():
    encoded = replaced(OUTCOMES, cost=OUTCOMES["cost"].dictionary_encode())
    assert_same(publicly(encoded), publicly(OUTCOMES))
    with pytest.raises(TypeError, match="dictionary"):
        natively(encoded)


def test_views_into_several_buffers_through_a_sliced_dictionary(aggregate):
    names = [f"a name too long for a view, {number}" for number in range(4)]
    views = pa.concat_arrays([pa.array([name], pa.string_view()) for name in names])
    assert len(views.buffers()) > 3
    agents = pa.DictionaryArray.from_arrays([0, 1, 2, 0], views[1:])[1:]
    stats = aggregate(replaced(OUTCOMES[:3], agent=agents, task_type=views[1:], timestamp=[NOW] * 3))
    assert stats["task_type"].to_pylist() == names[1:]
    assert stats["agent_name"].to_pylist() == [names[2], names[3], names[1]]


def test_an_empty_chunk_may_have_no_buffers():
    empty = pa.Array.from_buffers(pa.string(), 0, [None, None, pa.py_buffer(b"")])
    task_types = pa.chunked_array([empty, ["ops"], empty, ["ops"]])
    assert len(agree("top_k", replaced(random_statistics(2), task_type=task_types), 2)) == 2
    assert len(agree("aggregate", replaced(OUTCOMES[:2], task_type=task_types, timestamp=[NOW] * 2), now=NOW))
