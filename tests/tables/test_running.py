"""Pieces, threads and Ctrl-C."""

import _thread
import itertools
import subprocess
import sys
import threading

import numpy as np
import pyarrow as pa
import pytest

import draftpick
from draftpick import Config
from draftpick.tables import grouping, running
from tests.tables.twins import NOW, agree, random_outcomes, random_statistics, replaced


@pytest.fixture(params=[1, 2, 5])
def threads(request, monkeypatch):
    """A thread count, with limits so low that a small table is cut up as a huge one would be."""
    monkeypatch.setattr(running, "PIECE_ROWS", 700)
    monkeypatch.setattr(grouping, "_LEAST_ROWS_FOR_A_THREAD", 100)
    return request.param


@pytest.mark.slow
@pytest.mark.native
@pytest.mark.parametrize(("agents", "days"), [(3, 0.1), (400, 100)])
def test_aggregate_in_pieces(threads, agents, days):
    outcomes = pa.Table.from_batches(random_outcomes(4000, agents=agents, days=days).to_batches(333))
    assert len(agree("aggregate", outcomes, now=NOW, threads=threads)) > agents


@pytest.mark.slow
@pytest.mark.native
def test_scores_in_pieces(threads):
    stats, config = random_statistics(4000), Config(cost_weight=0.5)
    assert agree("score", stats, config=config, threads=threads) == draftpick.score(stats, config=config)
    assert len(agree("top_k", stats, 900, threads=threads)) == 2700


def test_the_first_bad_row_is_reported_whichever_thread_finds_it(threads):
    values = np.where(np.isin(np.arange(4000), [2345, 2900, 3999]), -1.0, 0.0)
    outcomes, stats = replaced(random_outcomes(4000), cost=values), random_statistics(4000)
    assert "row 2345:" in agree("aggregate", outcomes, now=NOW, threads=threads)
    assert "row 2345:" in agree("score", replaced(stats, in_flight=values), threads=threads)


def test_ctrl_c_stops_an_endless_stream():
    (batch,) = random_outcomes(50_000).to_batches()
    endless = pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch))
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        draftpick.aggregate(endless, now=NOW, threads=2)


def test_importing_the_table_functions_loads_neither_numpy_nor_pyarrow():
    code = "import sys, draftpick.tables; print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
