"""The same tasks go to the native core and the reference. The core's weights have only 24 bits."""

import random
import re
from unittest import mock

import pytest

from draftpick import Config, InvalidValue, Selector, reference
from tests.clock import DAY, NOON, Clock
from tests.contextual.world import AGENTS, WORDS, tasks
from tests.selector.test_against_reference import NUMBER, attempt

pytestmark = pytest.mark.native
PRICES = {"poet": 0.002, "analyst": 0.006, "spare": 0.001}


class Twins:
    def __init__(self, strategy="contextual", **settings):
        self.clock = Clock(NOON - DAY / 2)
        options = {"strategy": strategy, "clock": self.clock, "seed": 0}
        # With a round factor, evidence can land just on the threshold for a new fit, and rounding decides.
        options["config"] = Config(circuit_breaker=False, decay_factor=0.87391, **settings)
        self.native, self.twin = (kind(list(PRICES), **options) for kind in (Selector, reference.Selector))

    def pick(self, call, earlier=(None, None)):
        """Return both picks, or None. Rounding may order a near-tie differently, so the twin is led."""
        ours, our_fate = attempt(lambda: call(self.native, earlier[0]))
        choose = self.twin._choose

        def led(task_type, candidates, available, scores):
            own = choose(task_type, candidates, available, scores)
            is_near = ours and sum(scores.parts[own]) == close(sum(scores.parts[ours.agent]))
            return ours.agent if is_near else own

        with mock.patch.object(self.twin, "_choose", led):
            theirs, their_fate = attempt(lambda: call(self.twin, earlier[1]))
        assert (our_fate, ours is None) == (their_fate, theirs is None)
        if ours is None:
            return None
        for field in ("agent", "task_type", "attempt", "strategy", "forced"):
            assert getattr(ours, field) == getattr(theirs, field)
        assert (ours.exploitation, ours.exploration) == close((theirs.exploitation, theirs.exploration))
        assert re.sub(NUMBER, "", ours.reason) == re.sub(NUMBER, "", theirs.reason)
        return ours, theirs

    def select(self, text, follows=(None, None), **options):
        return self.pick(lambda each, last: each.select(text, follows=last, **options), follows)

    def record(self, picks, success, **measures):
        assert self.native.record(picks[0], success, **measures)
        assert self.twin.record(picks[1], success, **measures)

    def assert_same_ranking(self, text):
        ours, theirs = (
            {row["agent"]: row["score"] for row in each.rank(text, task_type="work").to_pylist()}
            for each in (self.native, self.twin)
        )
        assert ours == close(theirs), text

    def trusts(self):
        return {
            name
            for name in ("content", "own content", "own context", "cost")
            if self.twin._ledger.model.trust(name)
        }


def close(value):
    return pytest.approx(value, abs=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "language", "numbers"),
    [
        ({}, "English", 0),
        ({"cost_weight": 30, "quality_weight": 0.5}, "Chinese", 3),
        ({"budget_per_task": 0.004}, "Spanish", 0),
        ({"daily_budget": 0.35}, "English", 2),
    ],
    ids=["plain", "cost_weight", "budget_per_task", "daily_budget"],
)
def test_a_long_run_with_tenants_vectors_later_turns_and_escalation(settings, language, numbers):
    both, dice, waiting, last, seen = Twins(**settings), random.Random(2), [], (None, None), set()
    for text, suited in tasks(300, language=language):
        both.clock.advance(dice.expovariate(1 / 900))
        tenant = dice.choice(["acme", "zenith", None])
        vector = [1000 * dice.gauss(suited == "poet", 1) for _ in range(numbers)] or None
        follows = last if dice.random() < 0.1 else (None, None)
        if picks := both.select(text, follows, task_type="work", context={"tenant": tenant}, features=vector):
            waiting.append((last := picks, suited, tenant))
        while waiting and dice.random() < 0.8:
            picks, suited, tenant = waiting.pop(dice.randrange(len(waiting)))
            agent = picks[0].agent
            success = dice.random() < (
                0.9 if agent == suited or (agent, tenant) == ("spare", "acme") else 0.1
            )
            cost = PRICES[agent] * dice.uniform(0.8, 1.2) * (0.3 if suited == "poet" else 2)
            both.record(
                picks, success, cost=dice.choice([cost] * 9 + [None]), quality=dice.choice([None, 0.9])
            )
            seen |= {picks[0].strategy, picks[0].attempt}
            if dice.random() < 0.5 and (later := both.pick(lambda each, pick: each.escalate(pick), picks)):
                waiting.append((later, suited, tenant))
    assert seen >= {"contextual", "follows", 2}
    assert both.trusts() >= {"own content", "own context", "cost"}


def test_odd_texts_are_read_alike():
    both, dice = Twins(), random.Random(3)
    letters = "abcS s  .,\n$?@`_'9éÉßİΣςяЯ诗歌查ไทकि한😀\0\u0301\U00020000"
    words = " ".join(text for language in WORDS.values() for text in language.values()).split()
    words += ["".join(dice.choices(letters, k=dice.randint(1, 6))) for _ in range(300)]
    for text, suited in tasks(150):
        picks = both.select(f"{text} {dice.choice(words)} {dice.choice(words)}", task_type="work")
        both.record(picks, picks[0].agent == suited)
    assert "own content" in both.trusts()
    for count in (1, 2, 5, 30, 100, 200, 400, 1000):
        for gap in ("", " ", " " * 9):
            both.assert_same_ranking(gap.join(dice.choices(words, k=count)))
    for text in ("", " ", "POEMS", "x" * 1533 + " poem query", "poem" + " " * 2000 + "query"):
        both.assert_same_ranking(text)


def test_a_long_vector_is_folded_alike():
    both, dice = Twins(), random.Random(4)
    for _, suited in tasks(60):
        vector = [dice.gauss(3 * AGENTS.index(suited) * (place > 400), 1) for place in range(700)]
        picks = both.select(None, task_type="work", features=vector)
        both.record(picks, picks[0].agent == suited)
    assert "own content" in both.trusts()
    with pytest.raises(InvalidValue, match="700"):
        both.twin.select(task_type="work", features=[1.0])


@pytest.mark.parametrize("strategy", reference.selector.STRATEGIES)
def test_later_turns_under_each_strategy(strategy):
    both, dice, last = Twins(strategy, max_in_flight=2), random.Random(5), (None, None)
    for text in ["Add tests", "Fix the XSS hole", "Thanks"] * 20:
        follows = dice.choice([last, (None, None)])
        if picks := both.select(text, follows, exclude=dice.sample(list(PRICES), dice.randrange(2))):
            last = picks
            if dice.random() < 0.95:
                both.record(picks, dice.random() < 0.6)
