"""Profiles as columns, and the built-in ways to score them and to seat a team."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, isnan, log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from itertools import compress

include "teams/columns.pxi"
include "teams/leaders.pxi"
include "teams/builder.pxi"
