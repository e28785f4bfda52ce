"""`score` against NumPy, and `aggregate` against the group-by of PyArrow, Polars and DuckDB.

Every engine gets the same number of threads, starts from its own format in memory, and is checked
against draftpick's answer. The peers are spared the checks on values and the final sort.
"""

import math

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow.acero import (
    AggregateNodeOptions,
    Declaration,
    FilterNodeOptions,
    ProjectNodeOptions,
    TableSourceNodeOptions,
)

import draftpick
from benchmarks.ratios import Target
from benchmarks.timing import Work, repeated
from draftpick.tables.rules import scored_columns

CONFIG = draftpick.Config()
THREADS = pl.thread_pool_size()  # the one count that can't be changed after import
DAY, NOW = 86_400, 1_750_000_000
SCORED_ROWS, OUTCOMES, AGENTS, TASK_TYPES = 1_000_000, 10_000_000, 10_000, 10
MEASURES = ["duration", "quality", "cost"]
FIRST_KEPT = (NOW // DAY - CONFIG.retention_days) * DAY * 10**6  # microseconds
PEERS = ("PyArrow", "Polars", "DuckDB")

TARGETS = [
    Target("`score`, a million rows", "score", ("NumPy expression",), at_least=3),
    Target("`score`, against NumPy with no allocation", "score", ("NumPy in place",), at_least=3),
    Target("`score`, against one addition", "score", ("numpy.add",), at_most=2.5),
    Target("`score` with all the columns of `aggregate`", "score, all columns", ("numpy.max of each",)),
    Target("`top_k` of that table, the best 10 of each task type", "top_k", ("score, all columns",)),
    *(
        Target(
            f"`aggregate`, 10 million outcomes, 100,000 pairs, {strings} strings",
            f"aggregate, {strings}",
            tuple(f"{peer}, {strings}" for peer in PEERS),
            at_least=2,
        )
        for strings in ("plain", "dictionary")
    ),
]


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    attempts = rng.integers(0, 1000, SCORED_ROWS)
    return attempts, rng.binomial(attempts, 0.7)


def numpy_expression(attempts, successes):
    bonus = CONFIG.exploration_constant * math.sqrt(math.log(attempts.sum()))
    scores = successes / attempts + bonus / np.sqrt(attempts)
    scores[attempts < CONFIG.minimum_attempts] = np.inf
    return scores


def numpy_in_place(attempts, successes, scores, scratch, untried):
    bonus = CONFIG.exploration_constant * math.sqrt(math.log(attempts.sum()))
    np.copyto(scratch, attempts)
    np.divide(successes, scratch, out=scores)
    scores += np.divide(bonus, np.sqrt(scratch, out=scratch), out=scratch)
    np.copyto(scores, np.inf, where=np.less(attempts, CONFIG.minimum_attempts, out=untried))
    return scores


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy divides by zero, then overwrites the result
def test_score(measure, counts):
    stats = pa.table(counts, names=["attempts", "successes"])
    buffers = np.empty(SCORED_ROWS), np.empty(SCORED_ROWS), np.empty(SCORED_ROWS, bool)
    ways = {
        "score": lambda: draftpick.score(stats, threads=THREADS),
        "NumPy expression": lambda: numpy_expression(*counts),
        "NumPy in place": lambda: numpy_in_place(*counts, *buffers),
    }
    for way in ways.values():
        np.testing.assert_allclose(way(), numpy_expression(*counts), rtol=1e-12)
    ways["numpy.add"] = lambda: np.add(*counts)
    measure(*(repeated(name, way, 20) for name, way in ways.items()))


@pytest.fixture(scope="module")
def statistics(counts):
    """What `aggregate` gives for a million pairs, with the counts of a longer history put in."""
    rows = np.arange(SCORED_ROWS)
    outcomes = {
        "agent": pa.array(rows // TASK_TYPES).cast(pa.string()),
        "task_type": pa.array(rows % TASK_TYPES).cast(pa.string()),
        "success": counts[1] > 0,
    }
    stats = draftpick.aggregate(outcomes | dict.fromkeys(MEASURES, rows / SCORED_ROWS))
    attempts, successes = counts
    longer = {
        "attempts": attempts,
        "successes": successes,
        "decayed_attempts": 0.3 * attempts,
        "decayed_successes": 0.3 * successes,
        "decayed_shortfall": 0.1 * successes,
    }
    return pa.table(dict(zip(stats.column_names, stats.columns, strict=True)) | longer)


def test_all_columns(measure, statistics):
    """A maximum of each column is the least that any check of their values must do."""
    assert np.isfinite(draftpick.score(statistics)).mean() > 0.99
    assert len(draftpick.top_k(statistics, 10)) == 10 * TASK_TYPES
    numbers = [statistics[name].chunk(0).to_numpy() for name in scored_columns(CONFIG) if name != "task_type"]
    measure(
        Work("score, all columns", lambda: draftpick.score(statistics, threads=THREADS)),
        Work("top_k", lambda: draftpick.top_k(statistics, 10, threads=THREADS)),
        Work("numpy.max of each", lambda: [column.max() for column in numbers]),
    )


@pytest.fixture(scope="module", params=["plain", "dictionary"])
def strings(request):
    return request.param


@pytest.fixture(scope="module")
def outcomes(strings):
    """Every column, some measures unknown, and 100 days in no order, of which nine are past retention."""
    rng = np.random.default_rng(0)

    def names(prefix, count):
        indices = rng.integers(count, size=OUTCOMES, dtype=np.int32)
        encoded = pa.DictionaryArray.from_arrays(indices, [f"{prefix}-{index}" for index in range(count)])
        return encoded if strings == "dictionary" else encoded.dictionary_decode()

    def measures(scale):
        return pa.array(scale * rng.random(OUTCOMES), mask=rng.random(OUTCOMES) < 0.1)

    return pa.table(
        {
            "agent": names("agent", AGENTS),
            "task_type": names("type", TASK_TYPES),
            "success": rng.random(OUTCOMES) < 0.7,
            "duration": measures(60),
            "quality": measures(1),
            "cost": measures(0.1),
            "timestamp": pa.array(
                NOW * 10**6 - rng.integers(100 * DAY * 10**6, size=OUTCOMES), "timestamp[us]"
            ),
        }
    )


def with_pyarrow(outcomes):
    pa.set_cpu_count(THREADS)
    micros = pc.field("timestamp").cast(pa.int64())
    weight = pc.exp((pc.scalar(NOW // DAY) - micros / (DAY * 10**6)) * math.log(CONFIG.decay_factor))
    won = pc.if_else(pc.field("success"), pc.field("weight"), 0.0)
    kept = {name: pc.field(name) for name in outcomes.column_names}
    weighted = kept | {
        "weight": pc.field("weight"),
        "won": won,
        "short": won * (pc.scalar(1.0) - kept["quality"]),
    }
    sums = [
        ([], "hash_count_all", None, "attempts"),
        ("success", "hash_sum", None, "successes"),
        ("timestamp", "hash_max", None, "last_updated"),
        ("weight", "hash_sum", None, "decayed_attempts"),
        ("won", "hash_sum", None, "decayed_successes"),
        ("short", "hash_sum", None, "decayed_shortfall"),
        *((name, f"hash_{kind}", None, f"{name}_{kind}") for name in MEASURES for kind in ("mean", "count")),
    ]
    plan = Declaration.from_sequence(
        [
            Declaration("table_source", TableSourceNodeOptions(outcomes)),
            Declaration("filter", FilterNodeOptions(micros >= FIRST_KEPT)),
            Declaration("project", ProjectNodeOptions([*kept.values(), weight], [*kept, "weight"])),
            Declaration("project", ProjectNodeOptions(list(weighted.values()), list(weighted))),
            Declaration("aggregate", AggregateNodeOptions(sums, ["agent", "task_type"])),
        ]
    )
    return plan.to_table


def with_polars(outcomes):
    micros = pl.col("timestamp").cast(pl.Int64)
    query = (
        pl.from_arrow(outcomes)
        .lazy()
        .filter(micros >= FIRST_KEPT)
        .with_columns(weight=((NOW // DAY - micros // (DAY * 10**6)) * math.log(CONFIG.decay_factor)).exp())
        .with_columns(won=pl.col("weight") * pl.col("success"))
        .with_columns(short=pl.col("won") * (1 - pl.col("quality")))
        .group_by("agent", "task_type")
        .agg(
            pl.col(MEASURES).mean().name.suffix("_mean"),
            pl.col(MEASURES).count().name.suffix("_count"),
            attempts=pl.len(),
            successes=pl.col("success").sum(),
            last_updated=pl.col("timestamp").max(),
            decayed_attempts=pl.col("weight").sum(),
            decayed_successes=pl.col("won").sum(),
            decayed_shortfall=pl.col("short").sum(),
        )
    )
    return lambda: query.collect(engine="streaming")  # as fast as the in-memory engine here, or faster


def with_duckdb(outcomes):
    database = duckdb.connect(config={"threads": THREADS})
    database.register("source", outcomes)
    keys = ("agent", "task_type")
    encoded = [name for name in keys if pa.types.is_dictionary(outcomes[name].type)]
    for name in encoded:
        database.execute(f"CREATE TYPE {name}_enum AS ENUM (SELECT DISTINCT {name} FROM source)")
    casts = ", ".join(f"{name}::{name}_enum AS {name}" if name in encoded else name for name in keys)
    database.execute(f"CREATE TABLE outcomes AS SELECT {casts}, * EXCLUDE (agent, task_type) FROM source")
    query = f"""
        SELECT agent, task_type, count(*) AS attempts, count_if(success) AS successes, max(timestamp),
            avg(duration), count(duration), avg(quality), count(quality), avg(cost), count(cost),
            sum(weight) AS decayed_attempts, sum(won) AS decayed_successes,
            sum(won * (1 - quality)) AS decayed_shortfall
        FROM (
            SELECT *, weight * success::DOUBLE AS won
            FROM (
                SELECT *, exp(({NOW // DAY} - epoch_us(timestamp) // {DAY * 10**6})
                    * ln({CONFIG.decay_factor}::DOUBLE)) AS weight
                FROM outcomes WHERE timestamp >= make_timestamp({FIRST_KEPT})
            )
        )
        GROUP BY agent, task_type
    """
    return lambda: database.sql(query).to_arrow_table()


def with_draftpick(outcomes):
    return lambda: draftpick.aggregate(outcomes, now=NOW, threads=THREADS)


ENGINES = {"aggregate": with_draftpick, "PyArrow": with_pyarrow, "Polars": with_polars, "DuckDB": with_duckdb}


def test_aggregate(measure, outcomes, strings):
    ways = {engine: prepare(outcomes) for engine, prepare in ENGINES.items()}
    expected = ways["aggregate"]()
    assert len(expected) == AGENTS * TASK_TYPES
    for peer in PEERS:
        result = pa.table(ways[peer]())
        for name in ("attempts", "successes", "decayed_attempts", "decayed_successes", "decayed_shortfall"):
            np.testing.assert_allclose(np.sort(result[name].cast(pa.float64())), np.sort(expected[name]))
    measure(*(Work(f"{engine}, {strings}", way) for engine, way in ways.items()), rounds=5)
