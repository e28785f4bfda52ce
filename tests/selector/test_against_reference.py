"""Sends the same calls to the native selector and the reference, and compares all that comes back."""

import math
import random
import re
import warnings
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from draftpick import BudgetExhausted, Config, DraftpickError, Selector, TaskType, reference
from tests.clock import DAY, Clock

# Any settings go with any strategy here.
pytestmark = pytest.mark.filterwarnings("ignore:.* no effect on the picks")

NUMBER = r"-?\d[\d.e+-]*"
NAMES = ["a", "b", "c", "d", "architect", "security-auditor", "software-implementer"]
TYPES = ["security", "general", "x", "y"]
OWN_TYPES = [
    TaskType("x", preferred_agents=["c", "b"], capable_agents=["a"]),
    TaskType("y", preferred_agents=["d"]),
    TaskType("security", preferred_agents=["b"], capable_agents=["all"]),
    TaskType("general", capable_agents=["a", "architect"]),
]

names = st.sampled_from(NAMES)
task_types = st.sampled_from(TYPES)
name_lists = st.none() | st.lists(names, max_size=3)
measures = st.fixed_dictionaries(
    {},
    optional={
        "duration": st.sampled_from([0.0, 1.5, 40, -1, math.nan]),
        "quality": st.sampled_from([0.0, 0.25, 1, 1.5]),
        "cost": st.sampled_from([0.0, 0.125, 3.0, None]),
    },
)
aims = st.sampled_from(
    [
        {},
        {},
        {"cost_weight": 0.2},
        {"budget_per_task": 0.11},
        {"budget_per_task": 1.3},
        {"relative_success": 0.6},
    ]
)
other_settings = st.fixed_dictionaries(
    {},
    optional={
        "exploration_constant": st.sampled_from([0, 0.3, 5]),
        "minimum_attempts": st.integers(0, 2),
        "neutral_prior": st.sampled_from([0, 0.9]),
        "decay_factor": st.sampled_from([0.5, 1]),
        "retention_days": st.sampled_from([0, 2, 20]),
        "pick_timeout": st.sampled_from([5, 2 * DAY, 100 * DAY]),
        "quality_weight": st.just(0.5),
        "time_weight": st.just(0.01),
        "daily_budget": st.sampled_from([3.3, 21.7]),
        "max_escalations": st.sampled_from([0, 1, 4]),
        "max_in_flight": st.sampled_from([1, 3, {"a": 1}, {"a": 2, "*": 1}]),
        "task_types": st.sampled_from([OWN_TYPES, OWN_TYPES[:2]]),
    },
)
configs = st.builds(lambda aim, others: Config(circuit_breaker=False, **aim, **others), aims, other_settings)


def close(value):
    return pytest.approx(value, abs=1e-12, rel=1e-12) if isinstance(value, float) else value


def attempt(call):
    """What a call returned, or else its error and `retry_after`."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            return call(), [str(warning.message) for warning in caught]
    except DraftpickError as error:
        words = str(error).split(":" if isinstance(error, BudgetExhausted) else ";")[0]
        return None, (type(error), words, getattr(error, "retry_after", None))


def assert_same_pick(ours, theirs):
    for field in ("agent", "task_type", "score", "exploitation", "exploration", "forced", "timestamp"):
        assert getattr(ours, field) == close(getattr(theirs, field)), field
    assert ours.attempt == theirs.attempt
    assert re.sub(NUMBER, "", ours.reason) == re.sub(NUMBER, "", theirs.reason)


def assert_same_spending(native, twin):
    # A reservation has 24 bits.
    expected = [None if value is None else pytest.approx(value, abs=1e-5) for value in twin.spending()]
    assert list(native.spending()) == expected


def assert_same_rows(ours, theirs):
    assert ours == [{column: close(value) for column, value in row.items()} for row in theirs]


def follow(twin, ours, theirs):
    """Rounding may order a near-tie differently. Then both go on with the native pick."""
    if ours.agent != theirs.agent:
        assert twin.strategy in ("uct", "adaptive")
        assert ours.score == close(theirs.score)
        assert (ours.exploitation, ours.exploration) != (theirs.exploitation, theirs.exploration)
        twin.cancel(theirs)
        del twin._ledger.picks[theirs.id]
        with mock.patch.object(twin, "_choose", return_value=ours.agent):
            theirs = twin._pick(theirs.job)
    assert_same_pick(ours, theirs)
    return theirs


class Twins(RuleBasedStateMachine):
    @initialize(
        agents=st.none() | st.lists(names),
        strategy=st.sampled_from(["uct", "uct", "uct", "round-robin", "fixed", "random"]),
        config=configs,
        seed=st.integers(),
    )
    def start(self, agents, strategy, config, seed):
        self.clock = Clock()
        options = {"strategy": strategy, "config": config, "seed": seed, "clock": self.clock}
        self.native, self.twin = Selector(agents, **options), reference.Selector(agents, **options)
        self.picks = []

    def both(self, call):
        (ours, our_fate), (theirs, their_fate) = (
            attempt(lambda s=s: call(s)) for s in (self.native, self.twin)
        )
        assert our_fate == their_fate
        return ours, theirs

    def same(self, call):
        ours, theirs = self.both(call)
        assert ours == theirs

    @rule(task_type=task_types, agents=name_lists, exclude=name_lists, explain=st.booleans())
    def select(self, task_type, agents=None, exclude=None, explain=False):
        ours, theirs = self.both(
            lambda s: s.select(task_type=task_type, agents=agents, exclude=exclude, explain=explain)
        )
        if ours is not None:
            if explain:
                assert [row.score for row in ours.ranking] == [close(row.score) for row in theirs.ranking]
            self.picks.append((ours, follow(self.twin, ours, theirs)))

    @rule(task_type=task_types, results=st.lists(st.booleans(), max_size=12), values=measures)
    def cycle(self, task_type, results, values):
        for success in results:
            self.select(task_type)
            if self.picks:
                self.record(-1, success, values, by_id=False)

    @precondition(lambda self: self.picks)
    @rule(
        at=st.integers(),
        success=st.sampled_from([True, False, 1, "no"]),
        values=measures,
        by_id=st.booleans(),
    )
    def record(self, at, success, values, by_id):
        self.same(lambda s: s.record(self.pick(s, at).id if by_id else self.pick(s, at), success, **values))

    @precondition(lambda self: self.picks)
    @rule(rows=st.lists(st.tuples(st.integers(), st.booleans(), measures), max_size=4))
    def record_many(self, rows):
        outcomes = [{"success": success, **values} if values else success for _, success, values in rows]
        self.same(lambda s: s.record_many([self.pick(s, at) for at, _, _ in rows], outcomes))

    @precondition(lambda self: self.picks)
    @rule(at=st.integers())
    def cancel(self, at):
        self.same(lambda s: s.cancel(self.pick(s, at)))

    @precondition(lambda self: self.picks)
    @rule(at=st.just(-1) | st.integers(), failures=st.lists(measures, max_size=3))
    def escalate(self, at, failures):
        for values in failures or [None]:
            if values is not None:
                self.record(at, False, values, by_id=False)
            ours, theirs = self.both(lambda s, at=at: s.escalate(self.pick(s, at)))
            assert (ours is None) == (theirs is None)
            if ours is not None:
                self.picks.append((ours, follow(self.twin, ours, theirs)))
                at = -1

    def pick(self, selector, at):
        return self.picks[at % len(self.picks)][selector is self.twin]

    @rule(
        agent=names,
        task_type=task_types,
        success=st.booleans(),
        values=measures,
        age=st.sampled_from([0, -299, -301, DAY, 3 * DAY, 95 * DAY]),
    )
    def observe(self, agent, task_type, success, values, age):
        self.same(lambda s: s.observe(agent, task_type, success, **values, at=self.clock.now - age))

    @rule(rows=st.lists(st.tuples(names, task_types, st.booleans(), st.integers(0, 100)), min_size=1))
    def ingest(self, rows):
        table = [
            {"agent": agent, "task_type": kind, "success": success, "timestamp": self.clock.now - age * DAY}
            for agent, kind, success, age in rows
        ]
        self.same(lambda s: s.ingest(table))

    @rule(agent=names, call=st.sampled_from(["add_agent", "remove_agent", "pause", "resume"]))
    def change_pool(self, agent, call):
        self.same(lambda s: getattr(s, call)(agent))

    @rule(agent=names, seconds=st.sampled_from([0, 10, DAY, -1]))
    def pause(self, agent, seconds):
        self.same(lambda s: s.pause(agent, seconds))

    # The reference doesn't undo a jump, so the clock steps back by less than one.
    @rule(seconds=st.sampled_from([-7, 5, 10, 3600, 3601, DAY / 2, DAY, 3 * DAY, 14 * DAY, 91 * DAY]))
    def jump(self, seconds):
        self.clock.advance(seconds)

    @rule(task_type=task_types, limit=st.none() | st.integers(0, 3))
    def rank(self, task_type, limit):
        ours, theirs = self.both(lambda s: s.rank(task_type=task_type, limit=limit).to_pylist())
        assert [row["score"] for row in ours] == [close(row["score"]) for row in theirs]
        if [row["score"] for row in ours] == [row["score"] for row in theirs]:
            assert_same_rows(ours, theirs)

    @invariant()
    def agree(self):
        self.same(lambda s: (s.agents, s.paused))
        assert_same_spending(self.native, self.twin)
        assert_same_rows(*self.both(lambda s: s.stats().to_pylist()))


TestTwins = pytest.mark.slow(pytest.mark.native(Twins.TestCase))
TestTwins.settings = settings(max_examples=150, stateful_step_count=40, deadline=None, derandomize=True)


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 2, 3, 31, 32, 33, 257])
@pytest.mark.parametrize("minimum_attempts", [0, 3])
def test_the_tournament_matches_a_scan_over_a_long_run(size, minimum_attempts):
    chance, clock = random.Random(size), Clock()
    rates = {f"agent-{i}": chance.random() for i in range(size)}
    agents = list(rates)
    options = {
        "strategy": "uct",
        "config": Config(minimum_attempts=minimum_attempts, pick_timeout=2000, circuit_breaker=False),
        "clock": clock,
    }
    native, twin = Selector(agents, **options), reference.Selector(agents, **options)
    open_picks = []
    for _ in range(1500):
        clock.advance(chance.expovariate(1 / 300))
        if size > 3 and chance.random() < 0.05:
            resting, seconds = chance.choice(agents), chance.uniform(0, 900)
            native.pause(resting, seconds)
            twin.pause(resting, seconds)
        exclude = (
            twin.rank(task_type="x", limit=3)["agent"].to_pylist() if size > 9 > len(open_picks) > 6 else []
        )
        ours = native.select(task_type="x", exclude=exclude)
        open_picks.append((ours, follow(twin, ours, twin.select(task_type="x", exclude=exclude))))
        while open_picks and chance.random() < 0.5:
            ours, theirs = open_picks.pop(chance.randrange(len(open_picks)))
            if chance.random() < 0.2:
                assert native.cancel(ours) == twin.cancel(theirs)
            else:
                success = chance.random() < rates[ours.agent]
                assert native.record(ours, success) == twin.record(theirs, success)
    assert_same_rows(native.stats().to_pylist(), twin.stats().to_pylist())
