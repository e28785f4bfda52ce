"""Select and record. One extension, so that a pick's twenty small functions can be inlined.

Each part uses only those listed before it, and `choose` nothing of `log`.
"""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.mem cimport PyMem_Free, PyMem_RawFree, PyMem_RawMalloc, PyMem_RawRealloc, PyMem_Realloc
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from lib.checksum cimport crc32_of, prepare_crc32
from lib.memory cimport allocated, grown, zeroed
from lib.random cimport mixed, next_u64
from lib.runtime cimport (
    LOOK_AHEAD, STEPS_AT_ONCE, check_signals, hold_collector, prefetch, release_collector, system_time,
    thread_number,
)
from lib.sums cimport (
    ANSWERED, BAD_REQUEST, MOST_ERRORS, RATE_LIMIT, UNAVAILABLE, Day, DayRow, Summary, add_outcome, add_sums,
    day_of, is_empty, judged, outcome_count, start_day,
)
from lib.varint cimport varint_size, write_varint
from lib.words cimport LONGEST_WORDS, spell, spell_count, spell_score, spell_time
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, exp, fabs, isfinite, isnan, log, pow, rint, signbit, sqrt
from libc.stdint cimport (
    INT32_MAX, INT64_MAX, SIZE_MAX, UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t,
    uint16_t, uint32_t, uint64_t, uintptr_t,
)
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy, memmove, memset, strchr, strlen

from binascii import a2b_base64
from collections import deque
from copyreg import __newobj__
from functools import partial
from heapq import heappop, heappush
from operator import attrgetter
from os import urandom
from sys import intern
from time import perf_counter
from weakref import ref

from draftpick import limits, reasons
from draftpick._base import checks, failures, records
from draftpick._base.checks import name as checked_name, outcome_row, room_for
from draftpick._base.note_keys import DESCRIPTION, POOL_STARTED, REVISIONS, SPLITS
from draftpick._base.records import Commit
from draftpick.changes import Change
from draftpick.config import EVERYONE, GENERAL
from draftpick.config.built_in import is_built_in
from draftpick.errors import (
    BudgetExhausted, DraftpickError, InvalidPick, InvalidValue, NoAgentAvailable, StoreError, logger,
)

__all__ = [
    "STRATEGIES", "ChangeCursor", "Committer", "Core", "Engine", "Events", "Listeners", "LogLines", "Pick",
    "Picked", "ReplicaPort", "Request", "Settled", "Splitter", "Task", "TaskPick", "View", "WritePort",
    "batches_with", "compact_log", "detects_drift", "interrupt_safe_lock", "is_overdue", "iso_time",
    "pick_of_id", "picks_of_team", "row_key", "statistics_lines", "topic_of", "unpack_summaries",
]

cdef extern from "Python.h":
    ctypedef uint8_t Py_UCS1
    ctypedef uint16_t Py_UCS2
    Py_UCS4 Py_UNICODE_TOLOWER(Py_UCS4 letter)

cdef double EARLIEST = limits.EARLIEST_TIME
cdef double LATEST = limits.LATEST_TIME
cdef double MAX_CLOCK_SKEW = limits.MAX_CLOCK_SKEW
cdef double MAX_MEASURE = limits.MAX_MEASURE
cdef double MAX_PRICE = 1e250  # times any cost, it stays far below FAR
cdef size_t MAX_OPEN_PICKS = limits.MAX_OPEN_PICKS
cdef Py_ssize_t MAX_TEXT_LENGTH = limits.MAX_TEXT_LENGTH
cdef int SETTLE_DAYS = limits.SETTLE_DAYS
cdef double SETTLE_SECONDS = SETTLE_DAYS * 86400.0
cdef tuple ADAPTIVE = reasons.ADAPTIVE

prepare_crc32()

# Only in Python code does the interpreter let other threads in, as well as signal handlers.
cdef object yield_gil = eval("lambda: None")

# What is known
include "engine/ledger/indices.pxi"
include "engine/ledger/packed_day.pxi"
include "engine/ledger/days.pxi"
include "engine/ledger/decay.pxi"
include "engine/ledger/gates.pxi"
include "engine/ledger/pool.pxi"
include "engine/ledger/lists.pxi"
include "engine/ledger/attempts.pxi"
include "engine/ledger/pairs.pxi"
include "engine/ledger/open_picks.pxi"
include "engine/ledger/notes.pxi"
include "engine/ledger/rows.pxi"
include "engine/ledger/endings.pxi"
include "engine/ledger/drift.pxi"
include "engine/ledger/troubles.pxi"
include "engine/ledger/runs.pxi"
include "engine/ledger/breaker.pxi"
include "engine/ledger/account.pxi"
include "engine/ledger/reading.pxi"
include "engine/ledger/weights.pxi"
include "engine/ledger/vectors.pxi"
include "engine/ledger/lessons.pxi"
include "engine/ledger/text_model.pxi"
include "engine/ledger/ledger.pxi"
include "engine/ledger/deadlines.pxi"
include "engine/ledger/expiry.pxi"
include "engine/ledger/excused_rows.pxi"
include "engine/ledger/redating.pxi"

# How it travels
include "engine/log/wire.pxi"
include "engine/log/ids.pxi"
include "engine/log/json_writer.pxi"
include "engine/log/pick.pxi"
include "engine/log/team_ids.pxi"
include "engine/log/outbox.pxi"
include "engine/log/log_lines.pxi"
include "engine/log/statistics_lines.pxi"
include "engine/log/codec.pxi"
include "engine/log/pool_events.pxi"
include "engine/log/pick_events.pxi"
include "engine/log/sum_events.pxi"
include "engine/log/note_events.pxi"
include "engine/log/history_events.pxi"
include "engine/log/drift_events.pxi"
include "engine/log/health_events.pxi"
include "engine/log/account_events.pxi"
include "engine/log/weight_events.pxi"
include "engine/log/alarms.pxi"
include "engine/log/events.pxi"
include "engine/log/framing.pxi"
include "engine/log/applier.pxi"
include "engine/log/snapshot.pxi"
include "engine/log/compaction.pxi"

# Who is best
include "engine/choose/filters.pxi"
include "engine/choose/candidates.pxi"
include "engine/choose/evidence.pxi"
include "engine/choose/decay_cache.pxi"
include "engine/choose/tournament.pxi"
include "engine/choose/scoring.pxi"
include "engine/choose/uct.pxi"
include "engine/choose/results.pxi"
include "engine/choose/prior_fit.pxi"
include "engine/choose/merit_tree.pxi"
include "engine/choose/standing.pxi"
include "engine/choose/standings.pxi"
include "engine/choose/strangers.pxi"
include "engine/choose/turns.pxi"
include "engine/choose/adaptive.pxi"
include "engine/choose/index.pxi"
include "engine/choose/ranking.pxi"
include "engine/choose/adaptive_index.pxi"
include "engine/choose/strategies.pxi"
include "engine/choose/matches.pxi"
include "engine/choose/contextual.pxi"
include "engine/choose/native_strategies.pxi"
include "engine/choose/best_single.pxi"
include "engine/choose/scouting.pxi"
include "engine/choose/pacing.pxi"

# The calls
include "engine/api/core.pxi"
include "engine/api/listeners.pxi"
include "engine/api/arguments.pxi"
include "engine/api/task_types.pxi"
include "engine/api/request.pxi"
include "engine/api/settling.pxi"
include "engine/api/spending.pxi"
include "engine/api/teaching.pxi"
include "engine/api/slots.pxi"
include "engine/api/picking.pxi"
include "engine/api/escalating.pxi"
include "engine/api/batches.pxi"
include "engine/api/packing.pxi"
include "engine/api/scores.pxi"
include "engine/api/listing.pxi"
include "engine/api/revising.pxi"
include "engine/api/health.pxi"
include "engine/api/view.pxi"
include "engine/api/write_port.pxi"
include "engine/api/replica_port.pxi"
include "engine/api/committer.pxi"
include "engine/api/splitter.pxi"
include "engine/api/engine.pxi"
include "engine/api/task.pxi"
include "engine/api/locking.pxi"
