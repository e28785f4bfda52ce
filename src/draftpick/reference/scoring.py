"""Puts a ledger's evidence and a task's price to a strategy's formula."""

import math
from collections import defaultdict

from draftpick import reasons
from draftpick.reference import uct
from draftpick.reference.adaptive import Adaptive, Situation
from draftpick.reference.contextual import Lesson
from draftpick.reference.drift import has_fallen
from draftpick.reference.history import Job, day_of
from draftpick.reference.ledger import Ledger
from draftpick.reference.pacing import CHALLENGE_PERIOD, Pacer, Price
from draftpick.reference.pool import Pool
from draftpick.reference.scores import Scores


class Scoring:
    def __init__(self, ledger: Ledger, strategy: str) -> None:
        self._ledger, self._strategy, self._config = ledger, strategy, ledger.config
        self.pacer = Pacer(ledger.account, ledger.config)
        self._adaptive = Adaptive(ledger.config, ledger.account)

    def keep(self, has_searched: bool) -> None:
        """Keep the last fit and search, which led to a pick. A ranking's leave no trace."""
        self._adaptive.keep_fit()
        if has_searched:
            pool = self._ledger.pool
            self.pacer.searches += 1
            self.pacer.first_untried = min(self._untried(pool).values(), default=pool.place_count)

    def scores(self, job: Job, pool: Pool, agents: list[str], terms: uct.Terms, scout: str = "") -> Scores:
        evidence = self._ledger.evidence(job.stage, agents)
        if self._strategy in reasons.ADAPTIVE:
            parts, rates = self._adaptive.score_agents(self._situation(job, pool, terms), agents)
        else:
            parts, rates = uct.score_agents(evidence, self._config, terms), {}
        if job.reading:
            for agent in agents:
                expected = Lesson(
                    job.reading, agent, rates[agent], self._ledger.expected_cost(agent, job.stage)
                )
                parts[agent] = self._ledger.model.shifted(expected, parts[agent], terms.weights["cost"])
        if scout:
            parts[scout] = parts[scout]._replace(exploration=math.inf)
        return Scores(evidence, parts, pool.candidates(job.task_type).preferred, self._strategy, rates)

    def terms(self, price: Price, scout: str = "") -> uct.Terms:
        return uct.Terms({"duration": self._config.time_weight, "cost": price.charged}, bool(scout))

    def _situation(self, job: Job, pool: Pool, terms: uct.Terms) -> Situation:
        records: dict[str, dict[str, uct.Evidence]] = defaultdict(dict)
        for name, by_agent in self._ledger.histories.items():
            for agent, history in by_agent.items():
                records[agent][name] = history.evidence(self._ledger.now)
        agents, preferred, _, is_closed = pool.candidates(job.task_type)
        here = self._ledger.histories[job.stage]
        free = self._ledger.available(agents, set())
        fallen = [agent for agent in free if agent in here and has_fallen(here[agent], self._ledger.now)]
        epoch = day_of(self._ledger.now), len(self._ledger.changes)
        listed = len(agents) if is_closed else None
        return Situation(job.stage, records, free, listed, preferred, fallen, len(pool.places), epoch, terms)

    # Money

    def price(self, job: Job) -> Price:
        if not (self._config.is_paced or self._config.cost_weight):
            return Price()
        if self._config.relative_success and self._ledger.account.judged >= 1:
            self._find_best_if_due()
        later = range(self._config.max_escalations - len(job.tried) + 1)
        stages = [
            self._ledger.evidence(job._replace(failures=job.failures + more).stage, []) for more in later
        ]
        return self.pacer.price(
            self._ledger.now, sum(pick.attempt == 1 for pick in self._ledger.in_flight()), stages
        )

    def _find_best_if_due(self) -> None:
        if self._ledger.answers < self.pacer.best_due:
            return
        agents = [agent for agent in self._ledger.pool.places if self._ledger.has_tries(agent)]
        later = {pick.job.stage for pick in self._ledger.picks.values() if pick.job.failures}
        types = {
            name: self._ledger.evidence(name, agents) for name in self._ledger.histories if name not in later
        }
        types = {name: here for name, here in types.items() if uct.total_answered(here.values())}
        plain = uct.Terms({"duration": 0, "cost": 0}, is_scouting=True)
        self.pacer.find_best(
            agents, types, lambda name: self.scores(Job(name), self._ledger.pool, agents, plain).parts
        )
        self.pacer.best_due = self._ledger.answers + 4 + len(agents) * len(types) // 2

    def scout(self, job: Job, price: Price, available: list[str], pool: Pool) -> tuple[str, bool]:
        """Return who gets the task whatever the scores, or ""; and whether an untried one was sought."""
        if job.tried or not self._config.is_paced:
            return "", False
        places = self.pacer.scouting_range(len(self._ledger.picks), price, pool.place_count)
        owed = [agent for agent, place in self._untried(pool).items() if place in places]
        owed += [self.pacer.challenger] * (len(self._ledger.picks) % CHALLENGE_PERIOD == 0)
        return next((agent for agent in owed if agent in available), ""), bool(places)

    def _untried(self, pool: Pool) -> dict[str, int]:
        first = self.pacer.first_untried
        return {
            agent: at
            for agent, at in pool.places.items()
            if at >= first and not self._ledger.has_tries(agent)
        }
