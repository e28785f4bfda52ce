"""Each kind of error: what it counts as, and what it does to routing."""

import pytest

from draftpick import Config, InvalidValue, NoAgentAvailable, Outcome, Selector
from tests.clock import DAY, NOON, Clock
from tests.outages.world import World, figure, health

COLUMNS = ("attempts", "failures", "errors", "duration_count", "cost_count")


def tell(selector, how, **report):
    if how == "observe":
        selector.observe("a", "x", **report)
    elif how == "record":
        assert selector.record(selector.select(task_type="x", agents="a"), False, **report)
    else:
        assert selector.record_many([selector.select(task_type="x", agents="a")], [report]) == [True]


@pytest.mark.parametrize("how", ["record", "observe", "record_many"])
@pytest.mark.parametrize(
    ("error", "counts"),
    [
        ("unavailable", (1, 1, 1, 0, 1)),
        ("timeout", (1, 1, 1, 0, 1)),
        ("rate_limit", (0, 0, 1, 0, 0)),
        ("bad_request", (0, 0, 1, 0, 0)),
    ],
)
def test_what_each_counts_as(how, error, counts):
    selector = Selector(["a"], clock=Clock())
    selector.subscribe((heard := []).append)
    tell(selector, how, error=error, duration=3, cost=2)
    assert tuple(figure(selector, "a", column) for column in COLUMNS) == counts
    assert figure(selector, "a", "discounted_attempts") == counts[0]
    assert heard[-1].outcome == Outcome(False, 3, None, 2, error)
    assert selector.forget("a") == 1
    assert len(selector.stats()) == 0


@pytest.mark.parametrize("how", ["record", "observe", "record_many"])
@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ({"error": "timed_out"}, "must be one of.*did you mean 'timeout'"),
        ({"error": TimeoutError()}, "must be one of"),
        ({"retry_after": 5}, "needs an error"),
        ({"error": "rate_limit", "retry_after": -1}, "retry_after must be"),
    ],
)
def test_a_bad_report_is_refused(how, report, cause):
    selector = Selector(["a"])
    with pytest.raises(InvalidValue, match=cause):
        tell(selector, how, **report)
    assert figure(selector, "a", "errors") == 0


def test_a_success_has_no_error_and_an_amendment_to_one_ends_it():
    selector = Selector(["a"])
    pick = selector.select(task_type="x")
    with pytest.raises(InvalidValue, match="a success can't have"):
        selector.record(pick, True, error="timeout")
    selector.record(pick, error="timeout")
    assert selector.amend(pick, cost=1).error == "timeout"
    assert selector.amend(pick, success=True) == Outcome(True, cost=1)
    assert [figure(selector, "a", column) for column in ("successes", "errors", "attempts")] == [1, 0, 1]


@pytest.mark.parametrize("strategy", ["adaptive", "uct", "fixed"])
def test_a_rate_limit_is_a_pause_that_grows_while_they_repeat(strategy):
    clock = Clock()
    selector, pauses = Selector(["a"], strategy=strategy, clock=clock), []
    for _ in range(10):
        for pick in selector.select_many(["x"] * 3):
            selector.record(pick, error="rate_limit")
        assert health(selector, "a")["reason"] == "rate limited"
        with pytest.raises(NoAgentAvailable) as refusal:
            selector.select(task_type="x")
        pauses.append(refusal.value.retry_after)
        clock.advance(pauses[-1])
    assert pauses == [5, 10, 20, 40, 80, 160, 320, 640, 900, 900]
    selector.record(selector.select(task_type="x"), False)
    tell(selector, "record", error="rate_limit")
    assert selector.paused == {"a": clock.now + 5}


@pytest.mark.parametrize("error", ["rate_limit", "unavailable"])
@pytest.mark.parametrize("seconds", [1, DAY])
def test_retry_after_is_obeyed(error, seconds):
    selector = Selector(["a"], clock=Clock())
    tell(selector, "record", error=error, retry_after=seconds)
    assert selector.paused == {"a": NOON + seconds}
    selector.resume("a")
    assert selector.paused == {}


def test_a_rate_limit_shortens_no_pause_and_an_old_one_starts_none():
    selector = Selector(["a", "b"], clock=Clock())
    selector.pause("a", 600)
    selector.observe("a", "x", error="rate_limit")
    selector.observe("b", "x", error="rate_limit", retry_after=DAY, at=NOON - 3600)
    assert selector.paused == {"a": NOON + 600}


@pytest.mark.parametrize("breaker", [True, False])
def test_one_that_errs_on_a_third_of_its_calls_loses_to_its_equal_until_it_stops(strategy, breaker):
    world = World(strategy, {"shaky": 0.9, "steady": 0.8}, circuit_breaker=breaker)
    world.rates["shaky"] = lambda pick: "unavailable" if world.chance.random() < 1 / 3 else 0.9
    world.play(2_000)
    assert world.play(2_000)["shaky"] < 500
    world.rates["shaky"] = 0.9
    world.play(3_000)
    assert world.play(1_000)["shaky"] > 700
    assert health(world.selector, "shaky")["state"] == "healthy"


def test_a_rare_error_does_not_cost_the_lead(strategy):
    world = World(strategy, {"best": 0.9, "next": 0.8})
    world.rates["best"] = lambda pick: "timeout" if world.chance.random() < 0.01 else 0.9
    world.play(5_000)
    assert world.play(5_000)["best"] > 4_500


def test_without_the_breaker_one_that_always_errs_is_not_owed_tries_for_ever(strategy):
    assert (
        World(strategy, {"dead": "unavailable", "good": 0.9}, circuit_breaker=False).play(2_000)["dead"] < 200
    )


def test_bad_requests_that_everyone_refuses_cost_the_leader_nothing(strategy):
    world = World(strategy)
    world.play(8_000)
    rates, world.rates = world.rates, dict.fromkeys(world.rates, "bad_request")
    world.play(500)
    world.rates = rates
    assert world.play(50)["best"] > 45


def test_of_two_well_known_agents_that_both_refuse_the_better_leads(strategy):
    world = World(strategy, dict.fromkeys(["other", "best"], "bad_request"))
    for number in range(300):
        world.selector.observe("best", "x", number % 10 < 9)
        world.selector.observe("other", "x", number % 10 < 7)
    world.play(25)
    assert world.selector.preview(task_type="x").agent == "best"


@pytest.mark.parametrize("head_start", [0, 5_000])
@pytest.mark.parametrize("error", ["bad_request", "timeout"])
def test_one_that_errs_on_what_others_serve_loses_only_that_task_type(strategy, head_start, error):
    world = World(strategy, {"best": 0.9, "other": 0.5}, task_types="xy")
    world.play(head_start)
    world.rates["best"] = lambda pick: error if pick.task_type == "y" else 0.9
    world.play(2_000)
    assert figure(world.selector, "best", "errors") < 30
    assert health(world.selector, "best")["reason"] == "it errs on tasks of type 'y'"
    world.task_types = "x"
    assert world.play(100)["best"] > 80
    world.rates["best"], world.task_types = 0.9, "y"
    assert world.play(1_000)["best"] > 700


@pytest.mark.parametrize("measure", ["duration", "cost"])
@pytest.mark.parametrize("how", ["observe", "ingest"])
def test_one_freak_measure_buries_nobody(strategy, measure, how):
    selector = Selector(["a", "b"], strategy=strategy, config=Config(time_weight=0.01, cost_weight=0.01))
    rows = [{"agent": agent, "task_type": "x", "success": agent == "a", measure: 10} for agent in "ab" * 30]
    rows.append({**rows[0], measure: 1e6})
    if how == "ingest":
        selector.ingest(rows)
    for row in rows if how == "observe" else ():
        selector.observe(**row)
    assert selector.select(task_type="x").agent == "a"
    for _ in range(2):
        selector.observe(**rows[-1])
    assert selector.select(task_type="x").agent == "b"
