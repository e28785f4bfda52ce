"""What budgets and escalation buy on real outcomes. Prints the Markdown tables of docs/money-results.md.

    python -m benchmarks.budgets DATA_FOLDER [--parts success floor]

The folder holds openhands.parquet, bfcl.parquet, pareto.parquet and mmlu_pro.parquet. The part `paretobandit`
needs that package. Every figure is seeded, and only those of `cap` depend on the machine.
"""

import argparse
import itertools
import logging
import multiprocessing
import tempfile
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.peers import pareto_bandit
from draftpick import BudgetExhausted, Config, Selector

TABLES = ("openhands", "bfcl", "pareto", "mmlu_pro")
SHARES = (0.1, 0.25, 0.5)  # of the best single agent's mean cost
TASKS = 5_000
MIDNIGHT, DAY = 1_767_225_600.0, 86_400


class Table:
    """Each agent's success and cost on each task. A missing cost is the agent's mean."""

    def __init__(self, path):
        rows = pq.read_table(path, columns=["agent", "task_type", "task_id", "success", "cost"])
        ids = pc.binary_join_element_wise(
            *(rows[key].cast("string") for key in ("task_type", "task_id")), "/"
        )
        cell = tuple(
            column.combine_chunks().dictionary_encode().indices.to_numpy()
            for column in (rows["agent"].cast("string"), ids)
        )
        shape = [index.max() + 1 for index in cell]
        success, cost = np.zeros(shape, bool), np.full(shape, np.nan)
        success[cell], cost[cell] = rows["success"].to_numpy(), rows["cost"].to_numpy()
        priced = np.isfinite(cost).mean(axis=1) > 0.95
        success, cost = success[priced], cost[priced]
        self.name, self.success = path.stem, success
        self.task_ids = rows["task_id"].take(np.unique(cell[1], return_index=True)[1]).to_pylist()
        self.cost = np.where(np.isnan(cost), np.nanmean(cost, axis=1, keepdims=True), cost)
        self.rates, self.prices = success.mean(axis=1), self.cost.mean(axis=1)
        self.best = int(self.rates.argmax())
        self.budgets = [share * self.prices[self.best] for share in SHARES]

    def chains(self):
        """The success rate and mean cost of every fixed list of up to three agents."""
        failed, tasks = 1.0 - self.success, self.success.shape[1]
        rates, prices = [self.rates], [self.prices]
        for first, left in enumerate(failed):
            others = np.arange(len(failed)) != first
            pairs = np.outer(others, others) & ~np.eye(len(failed), dtype=bool)
            both, cost_of_two = failed * left, self.prices[first] + self.cost @ left / tasks
            rates += [1 - both.mean(axis=1)[others], (1 - both @ failed.T / tasks)[pairs]]
            prices += [cost_of_two[others], (cost_of_two[:, None] + both @ self.cost.T / tasks)[pairs]]
        return np.concatenate(rates), np.concatenate(prices)


def hull(rates, prices):
    """The prices and rates of the options that a best mix uses, cheapest first."""
    corners = []
    for price, rate in sorted(zip(prices.tolist(), rates.tolist(), strict=True)):
        if corners and rate <= corners[-1][1]:
            continue
        while len(corners) > 1:
            (x0, y0), (x1, y1) = corners[-2:]
            if (y1 - y0) * (price - x0) > (rate - y0) * (x1 - x0):
                break
            corners.pop()
        corners.append((price, rate))
    return np.array(corners).T


class Run:
    """A selector with no history, and a seeded stream of tasks. Agents are named by their rows."""

    def __init__(self, table, seed, strategy="adaptive", **settings):
        self.random, self.now = np.random.default_rng(seed), MIDNIGHT
        self.success, self.cost = table.success, table.cost
        names = [str(agent) for agent in self.random.permutation(len(table.success))]
        self.selector = Selector(names, strategy=strategy, config=Config(**settings), clock=lambda: self.now)

    def play(self, tasks=TASKS, *, escalate=False):
        """Return three rows: each task's success, its cost, and the agent that had it last."""
        selector, results = self.selector, []
        for task in self.random.integers(self.success.shape[1], size=tasks).tolist():
            pick, spent = selector.select(task_type="any"), 0.0
            while pick:
                agent = int(pick.agent)
                success, cost = self.success.item(agent, task), self.cost.item(agent, task)
                selector.record(pick, success, cost=cost)
                spent += cost
                pick = selector.escalate(pick) if escalate and not success else None
            results.append((success, spent, agent))
        return np.array(results).T


def means(table, runs, tasks=TASKS, *, escalate=False, **settings):
    """Each run's success rate, and each run's mean cost."""
    played = [Run(table, seed, **settings).play(tasks, escalate=escalate)[:2] for seed in range(runs)]
    return np.mean(played, axis=2).T


def show(title, tables, rows):
    """Print rows of (label, format, values), with a value or a list of them for each table."""
    print(f"\n| {title} | {' | '.join(table.name for table in tables)} |\n|{'---|' * (len(tables) + 1)}")
    for label, spec, values in rows:
        cells = (" / ".join("-" if np.isnan(x) else format(x, spec) for x in np.ravel(v)) for v in values)
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def best_weight(table, runs, escalate):
    """For each budget, the success of the best `cost_weight` that keeps to it."""
    weights = np.geomspace(0.01, 30, 60) / table.prices[table.best]
    found = [means(table, runs, escalate=escalate, cost_weight=float(w)).mean(axis=1) for w in weights]
    return [max((r for r, cost in found if cost <= 1.02 * b), default=np.nan) for b in table.budgets]


def cheapest_first(table):
    """For each budget, the success of as many of the three cheapest agents as it pays for."""
    order = np.argsort(table.prices)[:3]
    unsolved = np.cumprod(~table.success[order], axis=0)
    costs = (table.cost[order] * np.vstack([np.ones_like(unsolved[0]), unsolved[:-1]])).mean(axis=1).cumsum()
    return [max(1 - unsolved.mean(axis=1)[costs <= budget], default=np.nan) for budget in table.budgets]


def success(tables, runs):
    budgets = np.array([table.budgets for table in tables])
    for escalate, title in ((False, "One attempt"), (True, "Up to three attempts")):
        options = [table.chains() if escalate else (table.rates, table.prices) for table in tables]
        ideal = 100 * np.array([np.interp(b, *hull(*o)) for b, o in zip(budgets, options, strict=True)])
        weighed = 100 * np.array([best_weight(table, max(runs // 5, 1), escalate) for table in tables])
        rows = [
            ("The best single agent, at its full cost", ".1f", [100 * t.rates.max() for t in tables]),
            (f"The best mix of {'fixed chains' if escalate else 'agents'}, in hindsight", ".1f", ideal),
            ("`adaptive`, with `cost_weight` chosen in hindsight", ".1f", weighed),
        ]
        if escalate:
            rows.append(
                ("A cheapest-first fallback list", ".1f", 100 * np.array([*map(cheapest_first, tables)]))
            )
        gaps = []
        for strategy in ("adaptive", "uct"):
            settings = {"escalate": escalate, "strategy": strategy}
            found = np.array(
                [[means(t, runs, budget_per_task=b, **settings) for b in t.budgets] for t in tables]
            )
            rates, spent = 100 * found[:, :, 0].mean(axis=2), found[:, :, 1] / budgets[:, :, None]
            rows += [
                (f"**`{strategy}`, told only the budget**", ".1f", rates),
                ("Share of the budget spent: mean", ".2f", spent.mean(axis=2)),
                ("Share of the budget spent: worst run", ".3f", spent.max(axis=2)),
            ]
            gaps.append(f"`{strategy}` {np.mean(ideal - rates):.2f}")
        show(title, tables, rows)
        print(f"\nMean points behind hindsight: {', '.join(gaps)}.")


def floor(tables, runs):
    found = [(table, *means(table, runs, 20_000, relative_success=0.95)) for table in tables]
    least = [np.interp(0.95 * t.rates.max(), *hull(t.rates, t.prices)[::-1]) for t in tables]
    costs = np.array([cost.mean() for _, _, cost in found])
    rows = [
        ("The floor", ".1f", [95 * table.rates.max() for table in tables]),
        ("Success", ".1f", [100 * rates.mean() for _, rates, _ in found]),
        (f"Runs of {runs} that kept it", "d", [sum(rates >= 0.95 * t.rates.max()) for t, rates, _ in found]),
        ("Cost, over the least in hindsight", ".2f", costs / least),
        ("Cost, over the best single agent's", ".2f", costs / [t.prices[t.best] for t in tables]),
    ]
    show("`relative_success=0.95`", tables, rows)


def one_day(table, seed, budget):
    """Return the hour of the first refusal or 24, the share of the money spent, and the success rate."""
    run, results = Run(table, seed, daily_budget=budget * TASKS), []
    with suppress(BudgetExhausted):
        for task in range(TASKS):
            run.now = MIDNIGHT + DAY * task / TASKS
            results.append(run.play(1)[:2, 0])
    solved, spent = np.sum(results, axis=0) / TASKS
    return 24 * len(results) / TASKS, spent / budget, 100 * solved


def day(tables, runs):
    found = np.array([[[one_day(t, seed, b) for seed in range(runs)] for b in t.budgets] for t in tables])
    rows = [
        ("Hours that the money lasted: worst run", ".2f", found[..., 0].min(axis=2)),
        ("Share of the budget spent: worst run", ".3f", found[..., 1].max(axis=2)),
        ("Success", ".1f", found[..., 2].mean(axis=2)),
    ]
    show("`daily_budget`, steady traffic", tables, rows)


def late_clock(offset):
    """A clock that stops short of midnight, since a new day would bring new money, and no refusal."""
    return lambda: min(time.time() + offset, MIDNIGHT + DAY - 1)


def spend(table, folder, budget, seconds, offset, seed, start):
    """Keep 16 tasks of `seconds` each in flight until the budget refuses one. Return what they cost."""
    logging.disable(logging.WARNING)
    random, waiting, spent, is_open = np.random.default_rng(seed), deque(), 0.0, True
    config = Config(daily_budget=budget)
    with Selector.open(folder, config=config, clock=late_clock(offset)) as selector:
        start.wait()
        while is_open or waiting:
            try:
                while is_open and len(waiting) < 16:
                    waiting.append((selector.select(task_type="any"), time.monotonic() + seconds))
            except BudgetExhausted:
                is_open = False
            if waiting:
                pick, due = waiting.popleft()
                time.sleep(max(due - time.monotonic(), 0))
                cell = int(pick.agent), random.integers(table.success.shape[1])
                selector.record(pick, table.success.item(cell), cost=table.cost.item(cell))
                spent += table.cost.item(cell)
    return spent


def cap(tables, runs):
    context, runs = multiprocessing.get_context("spawn"), max(runs // 4, 1)
    with context.Manager() as manager, context.Pool(4) as pool:

        def share_spent(table, seconds, run):
            # The worst case: so late in the day, pacing holds nothing back and the dear agents are at work.
            budget, offset = TASKS * table.budgets[1], MIDNIGHT + 0.998 * DAY - time.time()
            with tempfile.TemporaryDirectory() as folder:
                with Selector.open(folder, clock=late_clock(offset)) as selector:
                    selector.add_agents([str(agent) for agent in range(len(table.rates))])
                start = manager.Barrier(4)
                jobs = [(table, folder, budget, seconds, offset, [run, i], start) for i in range(4)]
                return sum(pool.starmap(spend, jobs, chunksize=1)) / budget

        rows = [
            (label, ".3f", [max(share_spent(table, seconds, run) for run in range(runs)) for table in tables])
            for label, seconds in (
                ("At 23:57, tasks of 0.1 s", 0.1),
                ("At 23:57, tasks that take no time", 0),
            )
        ]
    show(f"Share of `daily_budget` spent by four processes: worst of {runs} runs", tables, rows)


def after_a_price_change(table, seed, factor):
    """Return the share of the budget spent in each 500 tasks after the busiest agent's price has changed."""
    run = Run(table, seed, budget_per_task=table.budgets[1])
    busiest = np.bincount(run.play()[2, -1_000:].astype(int)).argmax()
    run.cost = table.cost.copy()
    run.cost[busiest] *= factor
    return run.play(1_500)[1].reshape(3, -1).mean(axis=1) / table.budgets[1]


def newcomers_share(table, seed):
    """Add a twin of the best agent that costs half the budget. Return its share of three stretches."""
    run = Run(table, seed, budget_per_task=table.budgets[1])
    run.play()
    run.success = np.vstack([table.success, table.success[table.best]])
    run.cost = np.vstack([table.cost, table.cost[table.best] * SHARES[1] / 2])
    run.selector.add_agents([str(len(table.rates))])
    chosen = run.play()[2] == len(table.rates)
    return [100 * chosen[end - 250 : end].mean() for end in (500, 1_000, TASKS)]


def change(tables, runs):
    def mean(measure, *arguments):
        return [
            np.mean([measure(table, seed, *arguments) for seed in range(runs)], axis=0) for table in tables
        ]

    stretches = "share of the budget spent in the first / second / third 500 tasks"
    rows = [
        (f"No change: {stretches}", ".2f", mean(after_a_price_change, 1)),
        ("The busiest agent's price doubles", ".2f", mean(after_a_price_change, 2)),
        ("It halves", ".2f", mean(after_a_price_change, 0.5)),
        ("A newcomer's per cent of the work after 500 / 1,000 / 5,000 tasks", ".0f", mean(newcomers_share)),
    ]
    show("After 5,000 tasks", tables, rows)


def rival(table, budget, seed, *settings):
    """ParetoBandit's success rate and mean cost, on tasks that all look the same to it."""
    random = np.random.default_rng(seed)
    prices = {str(agent): table.prices[agent] for agent in random.permutation(len(table.prices))}
    router = pareto_bandit(prices, 2, budget, seed, *settings)
    results = []
    for task in random.integers(table.success.shape[1], size=TASKS).tolist():
        agent, log = router.route(np.array([0.0, 1.0]))
        log.cost_usd = table.cost.item(int(agent), task)
        results.append((table.success.item(int(agent), task), log.cost_usd))
        router.process_feedback(log.request_id, float(results[-1][0]))
    return np.mean(results, axis=0)


def against_rival(table, budget, runs):
    """Return the rival's success, spending and regret at its best settings, and ours at that spending."""
    corners = hull(table.rates, table.prices)

    def shortfall(settings):
        rate, cost = rival(table, budget, runs, *settings)
        return np.interp(max(cost, budget), *corners) - rate

    # The first are its authors' settings for a start with no history.
    grid = itertools.product((0.2, 0.5, 1.0), (1.0,), (0.05, 0.002), ("adaptive", "soft"))
    settings = min([(0.05, 0.997, 0.05, "adaptive"), *grid], key=shortfall)
    rate, cost = np.mean([rival(table, budget, seed, *settings) for seed in range(max(runs // 4, 1))], axis=0)
    ours, ideal = means(table, runs, budget_per_task=float(cost))[0].mean(), np.interp(cost, *corners)
    return 100 * rate, cost / budget, 100 * ours, 100 * (ideal - rate), 100 * (ideal - ours)


def paretobandit(tables, runs):
    found = np.array([[against_rival(table, budget, runs) for budget in table.budgets] for table in tables])
    rows = [
        ("ParetoBandit's success", ".1f", found[..., 0]),
        ("The share of the budget that it spent", ".2f", found[..., 1]),
        ("`adaptive`, with that spending as its budget", ".1f", found[..., 2]),
        ("ParetoBandit's regret", ".1f", found[..., 3]),
        ("`adaptive`'s regret", ".1f", found[..., 4]),
    ]
    show("One attempt", tables, rows)
    print(f"\nMean regret: ParetoBandit {found[..., 3].mean():.2f}, `adaptive` {found[..., 4].mean():.2f}.")


def main():
    parts = {part.__name__: part for part in (success, paretobandit, floor, day, cap, change)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    tables = [Table(options.data / f"{name}.parquet") for name in TABLES]
    for part in options.parts:
        parts[part](tables, options.runs)


if __name__ == "__main__":
    main()
