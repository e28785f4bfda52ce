"""What an outage costs each strategy. Prints a Markdown table.

    python -m benchmarks.outages [--runs 20] [--strategies adaptive uct]

Five agents succeed at 0.9, 0.7, 0.6, 0.5 and 0.4. A task comes each second, and the caller records only
True and False. Every figure is seeded, and none depends on the machine.
"""

import argparse
import logging
import random
from collections import deque
from functools import partial
from statistics import fmean

from benchmarks.scenarios import FIVE, START
from draftpick import Config, Selector
from draftpick._core.engine import ReplicaPort

HOUR = 3600
HUNG, CANCELLED = "hung", "cancelled"
SETTINGS = {
    "One type": {},
    "Eight types": {"types": 8},
    "30 s tasks": {"seconds": 30},
    "Four processes": {"processes": 4},
}


class World:
    """Agents whose rates can be changed between tasks. Processes hear of each other once a second."""

    def __init__(self, strategy, seed, *, types=1, seconds=0, processes=1, rates=FIVE, **settings):
        self.random, self.now, self.types, self.seconds = random.Random(seed), START, types, seconds
        self.rates = {f"agent-{i}": rates[i] for i in self.random.sample(range(len(rates)), len(rates))}
        self.selectors = [
            Selector(list(self.rates), strategy=strategy, config=Config(**settings), clock=lambda: self.now)
            for _ in range(processes)
        ]
        self.ports = [ReplicaPort(each.port.core) for each in self.selectors] if processes > 1 else []
        for port in self.ports:
            port.attach(1, None, defer=True)
        self.running = deque()

    def play(self, tasks, step=1, duration=lambda success: None):
        """Return the agent and the result of each task."""
        played = []
        for _ in range(tasks):
            self.now += step
            selector = self.random.choice(self.selectors)
            pick = selector.select(task_type=f"type-{self.random.randrange(self.types)}")
            rate = self.rates[pick.agent]
            result = rate if rate in (HUNG, CANCELLED) else self.random.random() < rate
            played.append((pick.agent, result))
            if result != HUNG:
                self.running.append((selector, pick, result))
            while self.running and self.running[0][1].timestamp + self.seconds <= self.now:
                selector, pick, result = self.running.popleft()
                if result == CANCELLED:
                    selector.cancel(pick)
                else:
                    selector.record(pick, result, duration=duration(result))
            self.exchange()
        return played

    def exchange(self):
        for sender in self.ports:
            sender.seal_journal(blobs := [])
            for port in self.ports if blobs else ():
                port.apply(b"".join(blobs))

    def tasks_to(self, agent, tasks, **options):
        return sum(picked == agent for picked, _ in self.play(tasks, **options))

    def success_rate(self, tasks):
        return fmean(result for _, result in self.play(tasks))

    def tasks_until_leading(self, agent, limit=10_000):
        """Until it has had most of the last 100 tasks."""
        recent = deque(maxlen=100)
        for done in range(1, limit):
            recent.append(self.play(1)[0][0])
            if recent.count(agent) > 50:
                return done
        return limit


def settled(make, **settings):
    world = make(**settings)
    world.play(20_000)
    return world


def dead(make):
    world = settled(make)
    world.rates["agent-0"] = 0
    yield "Tasks to the best agent, dead for an hour", world.tasks_to("agent-0", HOUR)
    world.rates["agent-0"] = FIVE[0]
    yield "Tasks until it leads again", world.tasks_until_leading("agent-0")
    yield "Changes that this was taken for", len(world.selectors[0].changes)


def everyone(make):
    world, spared = make(), make()
    world.play(300), spared.play(300)
    rates, world.rates = world.rates, dict.fromkeys(world.rates, 0)
    world.play(HOUR)
    world.rates = rates
    lost = spared.success_rate(10_000) - world.success_rate(10_000)
    yield "Points lost in the 10,000 tasks after everyone failed for an hour", 100 * lost


def hung(make):
    world = settled(make)
    world.rates["agent-0"] = HUNG
    yield "Tasks to the best agent in its first hour of silence", world.tasks_to("agent-0", HOUR)
    yield "The same, in the worst of the next six", max(world.tasks_to("agent-0", HOUR) for _ in range(6))


def cancelled(make):
    world = make()
    world.rates["agent-0"] = CANCELLED
    yield "Tasks, of 300, to a new agent whose calls are all cancelled", world.tasks_to("agent-0", 300)


def false_start(make):
    world, spared = make(), make()
    world.rates["agent-0"] = 0
    world.play(300)
    world.rates["agent-0"] = FIVE[0]
    lost = spared.success_rate(10_000) - world.success_rate(10_000)
    yield "Points lost in the 10,000 tasks after the best agent failed for its first five minutes", 100 * lost


def fast_failure(make):
    world = make(rates=(0, 0.9), time_weight=0.01)
    wasted = world.tasks_to("agent-0", 500, duration=lambda success: 120 if success else 0.2)
    yield "Tasks, of 500, to an agent that fails at once, with a `time_weight`", wasted


def freak(make):
    world, spared = make(time_weight=0.01), make(time_weight=0.01)
    shares = []
    for each, seconds in ((world, HOUR), (spared, 10)):
        each.play(50, step=432, duration=lambda success: 10)
        each.selectors[0].observe("agent-0", "type-0", True, duration=seconds)
        shares.append(each.tasks_to("agent-0", 200, step=432, duration=lambda success: 10))
    yield "Tasks that the best agent loses on the day after one freak duration", shares[1] - shares[0]


def calm(make):
    for name, rates in (("with no outage", FIVE), ("at rates near 10%", (0.16, 0.12, 0.1, 0.07, 0.05))):
        on, off = (make(rates=rates, circuit_breaker=is_on).success_rate(5_000) for is_on in (True, False))
        yield f"Points that the breaker costs {name}", 100 * (off - on)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--strategies", nargs="+", default=["adaptive", "uct"])
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for strategy in options.strategies:
        print(f"\n| `{strategy}`: mean (worst) | {' | '.join(SETTINGS)} |\n|---|{'---|' * len(SETTINGS)}")
        for event in (dead, everyone, hung, cancelled, false_start, fast_failure, freak, calm):
            rows = {}
            for setting, shape in SETTINGS.items():
                for seed in range(options.runs):
                    for row, figure in event(partial(World, strategy, seed, **shape)):
                        rows.setdefault(row, {}).setdefault(setting, []).append(figure)
            for row, cells in rows.items():
                figures = (f"{round(fmean(each), 1):g} ({round(max(each), 1):g})" for each in cells.values())
                print(f"| {row} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
