"""Other ways to run a select-and-record cycle. Each function returns a loop over a list of outcomes.

The outcomes are drawn beforehand, so that the loop holds nothing but the cycle.
"""

import math
from dataclasses import dataclass

import numpy as np

WARM_ATTEMPTS = 10


@dataclass
class Pool:
    names: list[str]
    wins: np.ndarray  # a row for each agent, a column for each attempt

    @classmethod
    def of(cls, size):
        generator = np.random.default_rng(size)
        rates = generator.uniform(0.3, 0.9, size)
        wins = generator.random((size, WARM_ATTEMPTS)) < rates[:, None]
        return cls([f"agent-{i}" for i in range(size)], wins)

    def outcomes(self, task_type="task"):
        import pyarrow as pa

        agents = np.repeat(np.arange(len(self.names), dtype=np.int32), WARM_ATTEMPTS)
        return pa.table(
            {
                "agent": pa.DictionaryArray.from_arrays(agents, self.names),
                "task_type": pa.DictionaryArray.from_arrays(np.zeros_like(agents), [task_type]),
                "success": self.wins.ravel(),
            }
        )


def numpy_loop(pool):
    """Caches Q and 1/sqrt(n), keeps the counts in lists, and allocates no array."""
    attempts, successes = [WARM_ATTEMPTS] * len(pool.names), pool.wins.sum(axis=1).tolist()
    quality = np.array(successes) / WARM_ATTEMPTS
    width = np.full(len(pool.names), 1 / math.sqrt(WARM_ATTEMPTS))
    scores, boost = np.empty_like(width), np.empty(())  # A 0-d array spares converting a float each time.
    total = sum(attempts)

    def loop(outcomes):
        nonlocal total
        multiply, add, argmax, sqrt, log = np.multiply, np.add, scores.argmax, math.sqrt, math.log
        set_quality, set_width = memoryview(quality), memoryview(width)
        for success in outcomes:
            boost[()] = 1.414 * sqrt(log(total))
            multiply(width, boost, scores)
            add(scores, quality, scores)
            best = int(argmax())
            total += 1
            count = attempts[best] = attempts[best] + 1
            wins = successes[best] = successes[best] + success
            set_quality[best] = wins / count
            set_width[best] = 1 / sqrt(count)

    return loop


def mabwiser_loop(pool):
    from mabwiser.mab import MAB, LearningPolicy

    arms = list(range(len(pool.names)))
    bandit = MAB(arms, LearningPolicy.UCB1(alpha=1.0))
    bandit.fit(np.repeat(arms, WARM_ATTEMPTS), pool.wins.ravel().astype(int))

    def loop(outcomes):
        for success in outcomes:
            arm = bandit.predict()
            bandit.partial_fit([arm], [int(success)])

    return loop


def river_loop(pool):
    from river.bandit import UCB

    arms = list(range(len(pool.names)))
    bandit = UCB(delta=1.0, seed=0)
    for arm, wins in enumerate(pool.wins.tolist()):
        for win in wins:
            bandit.update(arm, float(win))

    def loop(outcomes):
        for success in outcomes:
            arm = bandit.pull(arms)
            bandit.update(arm, float(success))

    return loop


def vowpal_wabbit_loop(pool):
    """The variant with a fixed set of actions, which is its quickest. It has no history to load."""
    import vowpalwabbit

    workspace = vowpalwabbit.Workspace(f"--cb_explore {len(pool.names)} --epsilon 0.05 --quiet")

    def loop(outcomes):
        for success in outcomes:
            chances = workspace.predict("| task")
            chance = max(chances)
            arm = chances.index(chance)
            workspace.learn(f"{arm + 1}:{-int(success)}:{chance} | task")

    return loop


LIBRARIES = {"MABWiser": mabwiser_loop, "river": river_loop, "Vowpal Wabbit": vowpal_wabbit_loop}
