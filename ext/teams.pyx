"""A pool's profiles as columns, what results teach about them, and the built-in ways to score and seat."""

cimport cython
from cpython.dict cimport PyDict_DelItem, PyDict_SetItem
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject_GenericSetAttr
from libc.math cimport INFINITY, isnan, log, rint, tanh
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

import sys
from collections import namedtuple
from collections.abc import Mapping
from copy import copy
from itertools import compress
from struct import Struct
from threading import RLock
from types import MethodType

from draftpick._base import checks
from draftpick._base.note_keys import (
    BENCH_SPELL, CRITICAL_PROBES, DOMAIN_ELO, ELO, EXCESS_CONFIDENCE, FAILURE_STREAK, PREDICTIONS, PROBES,
    PROBES_PASSED, PROFILE, SQUARED_ERROR, TEAMS_RECORDED,
)
from draftpick._base.records import ERRORS
from draftpick.errors import InvalidValue, did_you_mean
from draftpick.limits import MAX_MEASURE
from draftpick.profiles import AgentProfile, StatedProfile, decode_profile, encode_profile

from .engine import ChangeCursor, Events, topic_of

__all__ = [
    "Bench", "ProfileCache", "ProfileTable", "TeamBuilder", "TeamResults", "ask", "elo_weighted",
    "probe_events", "roles_by_expertise",
]

include "teams/long_loops.pxi"
include "teams/tracking.pxi"
include "teams/formula.pxi"
include "teams/table.pxi"
include "teams/leaders.pxi"
include "teams/builder.pxi"
include "teams/roles.pxi"
include "teams/learning.pxi"
include "teams/bench.pxi"
include "teams/cache.pxi"
include "teams/results.pxi"
