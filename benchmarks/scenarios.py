"""Simulated pools: tables of many shapes, and pools that change while a player learns."""

from collections import Counter, deque

import numpy as np
import pyarrow as pa

START = 1_767_225_600.0
SETTLED = 20_000  # tasks before the pool changes
FIVE = (0.9, 0.7, 0.6, 0.5, 0.4)

# name: agents, task types, mean log-odds, spread between agents, spread within an agent
SHAPES = {
    "3 generalists": (3, 4, 0.5, 0.6, 0.2),
    "30 agents, 1 type": (30, 1, 0.0, 0.8, 0.0),
    "130 generalists": (130, 12, -0.3, 1.1, 0.3),
    "500 generalists": (500, 8, 0.0, 0.8, 0.2),
    "Success near 10%": (20, 10, -2.5, 0.8, 0.3),
    "Success near 90%": (15, 6, 2.5, 0.7, 0.3),
    "A mixture, 30 types": (10, 30, 0.5, 0.6, 0.6),
    "50 specialists": (50, 6, -1.0, 0.1, 0.9),
    "Nearly alike": (12, 5, 0.7, 0.15, 0.1),
}


def shaped_table(name, seed, tasks=2_000):
    """Every agent's outcome on every task. The k-th task type is 1/k as common as the first."""
    agents, types, mean, between, within = SHAPES[name]
    random = np.random.default_rng([seed, list(SHAPES).index(name)])
    log_odds = mean + random.normal(0, 0.6, types) + random.normal(0, between, (agents, 1))
    rates = 1 / (1 + np.exp(-log_odds - random.normal(0, within, (agents, types))))
    shares = 1 / np.arange(1, types + 1)
    kinds = random.choice(types, tasks, p=shares / shares.sum())
    columns = {
        "agent": np.repeat([f"agent-{i}" for i in range(agents)], tasks),
        "task_type": np.tile([f"type-{kind}" for kind in kinds], agents),
        "task_id": np.tile(np.arange(tasks), agents),
        "success": (random.random((agents, tasks)) < rates[:, kinds]).ravel(),
    }
    return pa.table(columns)


def varied_pool(number, seed):
    """The rates by agent and task type, and the types' shares, of a pool whose shape is itself drawn."""
    random = np.random.default_rng([seed, number])
    agents, types = np.exp(random.uniform(np.log([11, 2]), np.log([56, 30]))).astype(int)
    skills = (
        random.normal(size=agents),
        1 - random.exponential(size=agents),  # close leaders, and a long tail
        random.gamma(4, size=agents) / 2 - 2,  # a few that stand out
        random.normal(0, 0.6, agents) - 2.5 * (random.random(agents) < 0.15),  # some that are broken
    )[number % 4]
    log_odds = random.uniform(-1, 1.6) + random.normal(0, random.uniform(0.3, 1.1), types)
    log_odds = log_odds + random.uniform(0.35, 1.1) * np.outer(skills, random.lognormal(0, 0.3, types))
    log_odds += random.normal(0, random.uniform(0.1, 0.6), (agents, types))
    return random.uniform(0.85, 1) / (1 + np.exp(-log_odds)), random.dirichlet(np.full(types, 2))


class Pool:
    """Agents whose success rates can be changed between tasks, which come a second apart."""

    def __init__(self, make_player, rates, types, seed):
        self._random, self._types, self._now = np.random.default_rng(seed), types, START
        self.rates = {f"agent-{i}": rates[i] for i in self._random.permutation(len(rates))}
        self.player = make_player(list(self.rates), seed=seed, clock=lambda: self._now)

    def play(self, tasks):
        """Yields the agent that gets each task."""
        kinds, luck = self._random.integers(self._types, size=tasks), self._random.random(tasks)
        for kind, draw in zip(kinds.tolist(), luck.tolist(), strict=True):
            self._now += 1
            pick = self.player.select(task_type=f"type-{kind}")
            self.player.record(pick, draw < self.rates[pick.agent])
            yield pick.agent

    def share(self, tasks):
        return Counter(self.play(tasks))

    def tasks_until_leading(self, agent, limit):
        """Until it has had most of the last 100 tasks; infinity if that takes more than `limit`."""
        recent = deque(maxlen=100)
        for done, picked in enumerate(self.play(limit), start=1):
            recent.append(picked)
            if recent.count(agent) > 50:
                return done
        return np.inf


def regret(make_player, rates, shares, seed, checkpoints):
    """The success rate lost to each task type's best agent, up to each of these numbers of tasks."""
    random, names = np.random.default_rng(seed), [f"agent-{i}" for i in range(len(rates))]
    player, by_name = (
        make_player(names, seed=seed, clock=lambda: START),
        dict(zip(names, rates.tolist(), strict=True)),
    )
    kinds, chosen = random.choice(len(shares), checkpoints[-1], p=shares), []
    for kind, draw in zip(kinds.tolist(), random.random(len(kinds)).tolist(), strict=True):
        pick = player.select(task_type=f"type-{kind}")
        chosen.append(by_name[pick.agent][kind])
        player.record(pick, draw < chosen[-1])
    lost = rates.max(axis=0)[kinds] - chosen
    return np.array([lost[:tasks].mean() for tasks in checkpoints])


def slow_traffic(make_player, seed):
    """Points over random in days 100 to 200, at ten tasks a day. Each of 8 task types has its expert."""
    random, now, gains = np.random.default_rng(seed), START, []
    rates = random.uniform(0.35, 0.6, (12, 8))
    rates[random.permutation(12)[:8], range(8)] = 0.85
    player = make_player(list(map(str, range(12))), seed=seed, clock=lambda: now)
    for kind in random.integers(8, size=2_000):
        now += 8_640
        pick = player.select(task_type=f"type-{kind}")
        rate = rates[int(pick.agent), kind]
        player.record(pick, bool(random.random() < rate))
        gains.append(rate - rates[:, kind].mean())
    return 100 * np.mean(gains[1_000:])


def poor_newcomers(make_player, types, seed):
    """The success rate of 1,000 tasks, while an agent at 0.3 joins a settled pool before every tenth."""
    pool, rates = Pool(make_player, FIVE, types, seed), []
    pool.share(SETTLED)
    for i in range(100):
        pool.rates[f"newcomer-{i}"] = 0.3
        pool.player.add_agent(f"newcomer-{i}")
        rates += [pool.rates[agent] for agent in pool.play(10)]
    return np.mean(rates)


def fall_and_recovery(make_player, types, seed):
    """The tasks that the best agent gets of the 1,000 after its fall, and those until it leads again."""
    pool = Pool(make_player, FIVE, types, seed)
    pool.share(SETTLED)
    pool.rates["agent-0"] = 0.2
    wasted = pool.share(1_000)["agent-0"]
    pool.share(4_000)
    pool.rates["agent-0"] = FIVE[0]
    return wasted, pool.tasks_until_leading("agent-0", 10_000)


def newcomer(make_player, types, seed):
    """The tasks until a newcomer leads, when it is 10 points better than the leader."""
    pool = Pool(make_player, [rate - 0.1 for rate in FIVE], types, seed)
    pool.share(SETTLED)
    pool.rates["newcomer"] = FIVE[0]
    pool.player.add_agent("newcomer")
    return pool.tasks_until_leading("newcomer", 10_000)
