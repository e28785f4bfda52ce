"""`history`, `amend` and `forget` give the same results in memory and on both stores."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from draftpick import Config, Experiment, InvalidPick, InvalidValue, Outcome, Selector, UnknownAgent, report
from draftpick.files import import_outcomes
from draftpick.plugins import Pipeline, TaskRequirements
from tests.clock import DAY, NOON
from tests.store.helpers import rows, total

COLUMNS = "pick_id timestamp agent task_type success error attempt duration quality cost strategy variant"


def listed(selector, columns, **times):
    return [tuple(row.values()) for row in selector.history(**times).select(columns.split()).to_pylist()]


def assert_alike(selector, twin):
    ours, theirs = rows(selector), rows(twin)
    assert [row.pop("last_updated") for row in ours] == [row.pop("last_updated") for row in theirs]
    assert ours == [pytest.approx(row) for row in theirs]
    assert selector.changes == twin.changes


def test_an_outage_is_no_failure_of_skill_for_a_selector_that_imports_it(make, clock):
    selector, outage = make(), range(200, 500)
    for step in range(700):
        clock.now += 1
        pick = selector.select(task_type="t", agents=["ann" if step % 2 else "bob"])
        selector.record(pick, step % 50 > 1 and not (pick.agent == "ann" and step in outage))
    make.settled(selector)
    errors = {step: error for step, error in enumerate(selector.history()["error"].to_pylist()) if error}
    assert errors == dict.fromkeys(outage[1::2], "unavailable") | {501: "unavailable"}
    copy = Selector(strategy="uct", clock=clock)
    import_outcomes(copy, selector.history())
    counts = ["attempts", "successes", "discounted_attempts"]
    assert copy.stats().select(counts) == selector.stats().select(counts)


def test_it_has_a_row_for_each_outcome_however_it_came(make, clock):
    selector = make(strategy="fixed")
    first, cancelled, _ = selector.select_many(["x"] * 3)
    clock.advance(5)
    selector.record(first, True, duration=2, quality=0.5, cost=0.25)
    selector.record(first, False)
    selector.cancel(cancelled)
    make.settled(selector)
    selector.observe("bob", "y", False, at=NOON - DAY)
    selector.ingest([{"agent": "zoë", "task_type": "z", "success": True, "cost": 3}])
    pipeline = Pipeline(selector)
    team = pipeline.select(TaskRequirements("", "The secret", "t", min_agents=1, max_agents=1))
    pipeline.record(team, {team.agents[0].name: 0.25})
    now = datetime.fromtimestamp(NOON + 5, UTC)
    assert selector.history().column_names == COLUMNS.split()
    assert listed(selector, COLUMNS) == [
        (first.id, now, "ann", "x", True, None, 1, 2, 0.5, 0.25, "fixed", None),
        (None, datetime.fromtimestamp(NOON - DAY, UTC), "bob", "y", False, None, 1, *[None] * 5),
        (None, now, "zoë", "z", True, None, 1, None, None, 3, None, None),
        (
            team.picks[0].id,
            now,
            team.agents[0].name,
            "t",
            False,
            None,
            1,
            None,
            0.25,
            None,
            "elo-weighted",
            None,
        ),
    ]
    assert listed(selector, "agent", until=now) == [("bob",)]
    assert len(selector.history(NOON + 5)) == 3
    assert selector.history(since=NOON + 6).schema == selector.history().schema


def test_ingest_reads_it_back_to_the_same_statistics(make, clock):
    selector, chance = make(), random.Random(0)
    for _ in range(60):
        clock.advance(chance.random() * 20_000)
        selector.record(
            selector.select(task_type=chance.choice("xy")), chance.random() < 0.5, duration=chance.random()
        )
    twin = Selector(["ann", "bob"], clock=clock)
    twin.ingest(selector.history())
    assert [row["decayed_successes"] for row in rows(twin)] == pytest.approx(
        [row["decayed_successes"] for row in rows(selector)]
    )
    assert listed(twin, "agent success duration") == listed(selector, "agent success duration")


@pytest.mark.parametrize("limit", [0, 3])
def test_past_its_limit_the_oldest_rows_go_and_the_sums_stay(make, limit):
    selector = make(history_limit=limit)
    for cost in range(5):
        selector.observe("ann", "x", True, cost=cost)
        make.settled(selector)
    assert listed(selector, "cost") == [(2,), (3,), (4,)][:limit]
    selector.ingest(
        pa.table({"agent": ["bob"] * 9, "task_type": ["x"] * 9, "success": [True] * 9, "cost": range(9)})
    )
    assert listed(selector, "cost") == [(6,), (7,), (8,)][:limit]
    assert (total(selector), selector.history_limit()) == (14, limit)
    assert (selector.forget("bob"), total(selector)) == (9, 5)


def test_rows_expire_with_retention(make, clock):
    selector = make(retention_days=2)
    selector.record(pick := selector.select(task_type="x"), True)
    clock.advance(days=3)
    assert len(selector.history()) == 0
    with pytest.raises(InvalidPick, match="retention"):
        selector.amend(pick, success=False)


def test_an_amended_outcome_counts_once_and_the_last_amendment_wins(make, clock):
    selector, twin = (
        make(quality_weight=0.5),
        Selector(["ann", "bob"], config=Config(quality_weight=0.5), clock=clock),
    )
    selector.record(pick := selector.select(task_type="x"), True, duration=2, cost=1)
    twin.record(twin.select(task_type="x"), True, duration=2, quality=0.25, cost=7)
    make.settled(selector)
    clock.advance(days=20)
    assert selector.amend(pick.id, success=False, quality=0.25) == Outcome(False, 2, 0.25, 1)
    assert total(selector, "successes") == 0
    make.settled(selector)
    assert selector.amend(pick, cost=7, success=True) == Outcome(True, 2, 0.25, 7)
    make.settled(selector)
    assert_alike(selector, twin)
    assert listed(selector, "pick_id success duration quality cost") == [(pick.id, True, 2, 0.25, 7)]


def test_what_cannot_be_amended_is_refused(make):
    selector = make()
    recorded, still_open, cancelled, forgotten = selector.select_many(["x", "x", "x", "y"])
    selector.record_many([recorded, forgotten], [True, True])
    selector.cancel(cancelled)
    selector.forget(task_type="y")
    for pick, cause in [
        (still_open, "no outcome to amend yet"),
        (cancelled, "cancelled"),
        (forgotten, "forgotten"),
        (Selector(["ann"]).select(task_type="x"), "another selector"),
        (selector.preview(task_type="x"), "preview"),
        ("nonsense", "not a pick's id"),
    ]:
        with pytest.raises(InvalidPick, match=cause):
            selector.amend(pick, success=False)
    for changes in ({}, {"quality": 2}, {"success": "no"}):
        with pytest.raises(InvalidValue):
            selector.amend(recorded, **changes)
    assert listed(selector, "success quality") == [(True, None)]


@pytest.mark.parametrize("strategy", ["uct", "adaptive"])
@pytest.mark.parametrize(
    "which",
    [
        {"agent": "ann"},
        {"task_type": "y"},
        {"since": NOON + DAY},
        {"agent": "bob", "task_type": "x", "since": NOON + 0.3 * DAY, "until": NOON + 2.2 * DAY},
    ],
    ids=str,
)
def test_after_a_forget_it_is_as_if_those_outcomes_had_never_been(make, clock, strategy, which):
    settings = {"quality_weight": 0.3, "cost_weight": 0.1}
    selector, chance, forgotten = make(strategy=strategy, **settings), random.Random(1), 0
    twin = Selector(["ann", "bob"], strategy=strategy, config=Config(**settings), clock=clock)
    for step in range(90):
        clock.advance(3000)
        agent, task_type = chance.choice(["ann", "bob"]), chance.choice("xy")
        outcome = {
            "success": chance.random() < 0.6,
            "quality": chance.random(),
            "cost": chance.choice([None, 0.1, 3]),
        }
        selector.record(selector.select(task_type=task_type, agents=[agent]), **outcome)
        is_hit = which.get("since", 0) <= clock.now < which.get("until", clock.now + 1)
        if is_hit and (agent, task_type) == (which.get("agent", agent), which.get("task_type", task_type)):
            forgotten += 1
        else:
            twin.observe(agent, task_type, **outcome)
        if step == 45:
            make.settled(selector)
    assert selector.forget(**which) == forgotten > 0
    assert selector.forget(**which) == 0
    make.settled(selector)
    assert_alike(selector, twin)
    assert listed(selector, "timestamp agent cost") == listed(twin, "timestamp agent cost")
    for task_type in "xy" * 10:
        ours, theirs = selector.select(task_type=task_type), twin.select(task_type=task_type)
        assert (ours.agent, ours.score) == (theirs.agent, pytest.approx(theirs.score))
    if make.location:
        selector.sync()
        assert total(Selector.open(make.location, read_only=True, clock=clock)) == 90 - forgotten


def test_forgetting_a_bad_batch_takes_back_the_change_that_it_showed(make, clock):
    selector, twin = make(strategy="adaptive"), Selector(["ann", "bob"], strategy="adaptive", clock=clock)
    for each in (selector, twin):
        each.ingest([{"agent": "ann", "task_type": "x", "success": number % 20 > 0} for number in range(200)])
    clock.advance(60)
    for _ in range(30):
        selector.observe("ann", "x", False)
    assert len(selector.changes) == 1
    assert selector.forget(since=clock.now) == 30
    make.settled(selector)
    assert_alike(selector, twin)
    assert selector.rank(task_type="x") == twin.rank(task_type="x")
    if make.location:
        assert_alike(Selector.open(make.location, strategy="adaptive", read_only=True, clock=clock), twin)


def test_an_experiment_follows_amendments_and_forgetting(make):
    selector = make(strategy=Experiment({"uct": 1, "random": 1}))
    picks = selector.select_many(["x"] * 20 + ["y"] * 20)
    selector.record_many(picks, [True] * 40)
    selector.amend(picks[0], success=False)
    selector.forget(task_type="y")
    assert listed(selector, "variant") == [(pick.variant,) for pick in picks[:20]]
    [trial] = report.build(selector).experiments
    assert sum(variant.successes for variant in trial.variants) == 19


def test_a_part_of_a_day_can_be_forgotten_only_while_its_rows_are_there(make, clock):
    selector = make(history_limit=3)
    for _ in range(6):
        clock.advance(600)
        selector.observe("ann", "x", True)
        selector.sync()
    with pytest.raises(InvalidValue, match="whole UTC day"):
        selector.forget(since=NOON + 1000)
    assert total(selector) == 6
    assert selector.forget(since=clock.now - 1) == 1
    assert (
        selector.forget(since=NOON - DAY / 2, until=datetime.fromtimestamp(NOON, UTC) + timedelta(hours=12))
        == 5
    )


def test_the_history_follows_an_agent_that_left_and_came_back(make):
    selector = make()
    selector.record(pick := selector.select(task_type="x"), True)
    selector.observe("ann", "x", True)
    selector.remove_agent("ann")
    selector.add_agent("ann")
    selector.amend(pick, success=False)
    assert (total(selector, "successes"), selector.forget("ann"), len(selector.history())) == (1, 2, 0)


def test_a_bad_forget_is_refused(make):
    selector = make()
    selector.observe("ann", "x", True)
    for arguments, error in [
        ({}, InvalidValue),
        ({"agent": "anne"}, UnknownAgent),
        ({"since": NOON, "until": NOON - 1}, InvalidValue),
        ({"since": "yesterday"}, InvalidValue),
    ]:
        with pytest.raises(error):
            selector.forget(**arguments)
    assert (selector.forget(task_type="unheard-of"), total(selector)) == (0, 1)


def test_racing_revisions_each_count_once(make, clock):
    selectors = [make() for _ in range(3)] if make.location else [make()] * 3
    picks = selectors[0].select_many(["x"] * 4 + ["y"] * 10)
    selectors[0].record_many(picks, [True] * 14)
    selectors[0].sync()

    def revise(number):
        for pick in picks[:4]:
            selectors[number].amend(pick.id, success=False, cost=number)
        return selectors[number].forget(task_type="y")

    with ThreadPoolExecutor(3) as threads:
        assert sum(threads.map(revise, range(3))) == 10
    twin = Selector(["ann", "bob"], clock=clock)
    twin.ingest(selectors[0].history())
    for selector in selectors:
        selector.sync()
        assert_alike(selector, twin)


def test_the_history_outlasts_a_purge(clock):
    selector = Selector(["ann"], strategy="uct", clock=clock, config=Config(retention_days=1))
    selector.record_many(selector.select_many(map(str, range(5000))), [True] * 5000)
    clock.advance(days=2)
    selector.record(pick := selector.select(task_type="x"), True)
    clock.advance(days=1)
    assert (len(selector.view.summaries()[1]), listed(selector, "pick_id strategy")) == (
        1,
        [(pick.id, "uct")],
    )
    assert selector.amend(pick, success=False).success is False


@pytest.mark.parametrize("flush_interval", [None, 3600])
def test_a_pick_keeps_its_id_and_strategy_when_another_process_records_it(folder, clock, flush_interval):
    with Selector.open(
        folder, ["ann"], strategy="random", flush_interval=flush_interval, clock=clock
    ) as picker:
        sent = picker.select(task_type="x")
        picker.sync()
        unsent = picker.select(task_type="x")
        clock.advance(9)
        with Selector.open(folder, clock=clock) as worker:
            worker.record_many([sent.id, unsent], [True, True])
    assert listed(worker, "pick_id strategy") == [(sent.id, "random"), (unsent.id, "random")]


def test_a_read_only_selector_revises_its_own_copy(folder, clock):
    with Selector.open(folder, ["ann"], clock=clock) as selector:
        picks = selector.select_many(["x"] * 2000)
        selector.record_many(picks, [True] * 2000)  # enough for `close` to compact
    with Selector.open(folder, clock=clock) as selector:
        selector.amend(picks[0], cost=5)
    copy = Selector.open(folder, read_only=True, clock=clock)
    copy.observe("ann", "y", True)
    assert copy.amend(picks[0], success=False) == Outcome(False, cost=5)
    assert (len(copy.history()), copy.forget("ann"), total(copy)) == (2001, 2001, 0)
    assert len(Selector.open(folder, read_only=True, clock=clock).history()) == 2000


def test_errors_are_listed_and_can_be_ingested_and_forgotten(make):
    selector = make()
    kinds = ["unavailable", "timeout", "bad_request", "rate_limit"]
    for kind in kinds:
        selector.record(selector.select(task_type="work", agents=["ann"]), error=kind, duration=3.0)
    make.settled(selector)
    copy = selector.history()
    assert (copy["error"].to_pylist(), copy["duration"].to_pylist()) == (kinds, [3.0] * 4)
    stats = selector.stats()
    assert selector.forget("ann") == 4
    selector.ingest(copy)
    make.settled(selector)
    assert selector.history()["error"].to_pylist() == kinds
    assert selector.stats().drop_columns("last_updated") == stats.drop_columns("last_updated")


def test_rows_keep_their_names_when_a_batch_has_thousands(make):
    selector, numbers = make(), range(6000)
    names = {"agent": [f"a{n % 1999}" for n in numbers], "task_type": [f"a{n % 1201}" for n in numbers]}
    selector.ingest(names | {"success": [True for _ in numbers]})
    make.settled(selector)
    assert selector.history().select(list(names)).to_pydict() == names


def test_long_ids_are_listed_whole(make):
    selector = make(["é" * 500])
    picks = [selector.select(task_type="t" * length) for length in range(1, 40)]
    for pick in picks:
        selector.record(pick, True)
    assert selector.history()["pick_id"].to_pylist() == [pick.id for pick in picks]


def test_rows_that_come_while_the_table_is_allocated_are_listed(monkeypatch):
    selector, allocate, late = Selector(["ann"]), pa.allocate_buffer, list(range(500))

    def allocate_slowly(size):
        while late:
            selector.observe("ann", "work", True, cost=late.pop())
        return allocate(size)

    monkeypatch.setattr(pa, "allocate_buffer", allocate_slowly)
    assert selector.history()["cost"].to_pylist() == list(reversed(range(500)))


@pytest.mark.parametrize(
    "strategy", ["uct", Experiment({"uct": 1, "adaptive": 1})], ids=["uct", "experiment"]
)
@pytest.mark.parametrize("taken_back", ["the outage", "what came before", "by amending"])
def test_only_an_outages_own_failures_are_excused(make, clock, strategy, taken_back):
    selector = make(["ann"], strategy=strategy)

    def play(picks, successes):
        clock.advance(10)
        selector.record_many(picks, successes)
        return picks

    play(selector.select_many(["x"] * 100), [number % 10 > 0 for number in range(100)])
    start = clock() + 1
    outage = [play(selector.select_many(["x"]), [False])[0] for _ in range(20)]
    play(selector.select_many(["x"] * 5), [True] * 5)
    make.settled(selector)
    assert total(selector, "discounted_attempts") == 20
    if taken_back == "by amending":
        for pick in outage[:10]:
            selector.amend(pick, success=True)
    else:
        selector.forget(**{"since" if taken_back == "the outage" else "until": start})
    left = {"the outage": 0, "what came before": 20, "by amending": 10}
    assert total(selector, "discounted_attempts") == left[taken_back]


def test_a_slow_task_does_not_hide_that_rows_have_gone(make, clock):
    selector = make(["ann"], history_limit=10)
    selector.observe("ann", "x", True)
    slow = selector.select(task_type="x")
    clock.advance(100)
    selector.record_many(selector.select_many(["x"] * 50), [True] * 50)
    clock.advance(100)
    selector.record_many([slow, *selector.select_many(["x"] * 9)], [True] * 10)
    with pytest.raises(InvalidValue, match="history"):
        selector.forget(since=NOON + 50)
