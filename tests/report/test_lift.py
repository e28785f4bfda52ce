import random

import pytest

from draftpick import Experiment, Selector, report


def twins(weight=50):
    return Experiment({"new": ("fixed", weight), "old": ("fixed", 100 - weight)}, name="trial")


def play(selector, tasks, rates, key=lambda task: None, on_failure="record"):
    rng = random.Random(tasks)
    for task in range(tasks):
        pick = selector.select(task_type="t", key=key(task))
        success = rng.random() < rates[pick.variant]
        if success or on_failure == "record":
            seconds = rng.expovariate(1 / {"new": 10, "old": 20}.get(pick.variant, 1))
            selector.record(pick, success, duration=seconds)
        elif on_failure == "cancel":
            selector.cancel(pick)


def lift_of(selector):
    return report.build(selector).experiments[0].lifts[0]


@pytest.fixture
def selector(clock):
    return Selector(["a"], strategy=twins(), clock=clock, seed=0)


@pytest.mark.parametrize(("new", "verdict"), [(0.8, "better"), (0.6, "no clear difference"), (0.4, "worse")])
def test_a_lift_is_measured(selector, new, verdict):
    play(selector, 3_000, {"new": new, "old": 0.6})
    lift = lift_of(selector)
    assert lift.verdict == verdict
    assert lift.success.low < new - 0.6 < lift.success.high < lift.success.low + 0.15
    assert lift.time_change.low < -0.5 < lift.time_change.high < -0.3
    assert lift.cost_change is None


def test_a_few_picks_get_no_interval(selector):
    play(selector, 40, {"new": 1, "old": 0})
    assert (lift_of(selector).verdict, lift_of(selector).success) == ("too little data", None)


def test_unbroken_success_is_no_certainty(selector):
    play(selector, 200, {"new": 1, "old": 1})
    assert lift_of(selector).success.high > 0.02


def test_a_change_of_weights_is_no_effect(tmp_path, clock):
    for weight, rate in ((10, 0.3), (90, 0.9)):
        with Selector.open(
            tmp_path, ["a"], strategy=twins(weight), clock=clock, seed=0, flush_interval=60
        ) as selector:
            play(selector, 1_500, {"new": rate, "old": rate})
        clock.advance(60)
    (result,) = report.build(selector).experiments
    new, old = result.variants
    assert new.successes / new.picks > old.successes / old.picks + 0.4
    assert (result.splits, new.weight, result.lifts[0].verdict) == (2, 0.9, "no clear difference")


def test_silent_failures_do_not_hide_a_difference(selector, clock):
    play(selector, 2_000, {"new": 0.5, "old": 0.9}, on_failure="say nothing")
    assert lift_of(selector).success.low < -0.4  # while they are in flight
    assert lift_of(selector).verdict == "no clear difference"
    clock.advance(7_200)
    assert lift_of(selector).verdict == "worse"


def test_cancelled_failures_withhold_the_verdict(selector):
    play(selector, 3_000, {"new": 0.5, "old": 0.9}, on_failure="cancel")
    built = report.build(selector)
    assert built.experiments[0].lifts[0].verdict == "uneven split"
    assert "cancelled" in built.recommendations[0].action


def test_a_few_keys_withhold_the_verdict(selector):
    play(selector, 2_000, {"new": 0.9, "old": 0.1}, key=lambda task: task % 8)
    assert lift_of(selector).verdict == "too few keys"


def test_repeating_a_task_under_its_key_adds_no_certainty():
    def width(repeats):
        selector = Selector(["a"], strategy=twins())
        for key in [*range(300)] * repeats:
            selector.record(selector.select(task_type="t", key=key), key % 2)
        return lift_of(selector).success.high - lift_of(selector).success.low

    assert width(20) > 0.8 * width(1)


def test_each_variant_is_set_against_the_control():
    experiment = Experiment({"round-robin": 1, "uct": 1, "fixed": 1})
    selector = Selector(["a", "b"], strategy=experiment, seed=0)
    play(selector, 3_000, {"round-robin": 0.5, "uct": 0.8, "fixed": 0.2})
    lifts = report.build(selector).experiments[0].lifts
    assert {lift.variant: lift.verdict for lift in lifts} == {"uct": "better", "fixed": "worse"}


def test_a_control_that_was_switched_off_adds_nothing(tmp_path, clock):
    lifts = []
    for weight, rate in ((50, 0.8), (100, 0.1)):
        with Selector.open(
            tmp_path, ["a"], strategy=twins(weight), clock=clock, seed=0, flush_interval=60
        ) as selector:
            play(selector, 1_000, {"new": rate, "old": 0.5})
        lifts.append(lift_of(selector))
        clock.advance(days=1)
    assert lifts[0].verdict == lifts[1].verdict == "better"
    assert lifts[1].success.value == pytest.approx(lifts[0].success.value)
