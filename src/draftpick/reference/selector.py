"""The in-memory calls of `draftpick.Selector`, with a scan where that has a tournament.

`select` and `record` are the whole loop. On a first reading, pass over `adaptive`, texts, drift and money.
"""

import math
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import pyarrow as pa

from draftpick import limits, reasons
from draftpick._base import checks
from draftpick._base.records import Ingested, Outcome, Spending
from draftpick.changes import Change
from draftpick.classify import Classifier, classifier_for
from draftpick.config import Config, config_or_default
from draftpick.config.strategy import default_strategy, warn_of_ignored
from draftpick.errors import InvalidValue, NoAgentAvailable
from draftpick.reference import uct, wording
from draftpick.reference.contextual import Lesson
from draftpick.reference.history import Job, Observation, Pick, day_of
from draftpick.reference.ledger import Ledger
from draftpick.reference.pacing import Price
from draftpick.reference.pool import Candidates, Pool
from draftpick.reference.reading import Reading
from draftpick.reference.rng import Rng
from draftpick.reference.scores import Scores
from draftpick.reference.scoring import Scoring
from draftpick.reference.tables import read_outcomes, statistics_table
from draftpick.tables import TableLike
from draftpick.tables.agents import ranking_table

STRATEGIES = ("uct", "adaptive", "contextual", "round-robin", "fixed", "random")
BLIND_DRAWS = 8


class Selector:
    """A selector in plain Python. It is for one thread, and it remembers every pick and outcome."""

    def __init__(
        self,
        agents: Iterable[Any] | None = None,
        *,
        strategy: str | None = None,
        config: Config | None = None,
        seed: int | None = None,
        clock: Callable[[], float] | None = None,
        on_drift: Callable[[Change], object] | None = None,
    ) -> None:
        self.config = config_or_default(config)
        if strategy is None:
            strategy = default_strategy(self.config)
        if strategy not in STRATEGIES:
            raise InvalidValue(
                f"there is no strategy {strategy!r}; the reference has {', '.join(STRATEGIES)}"
            )
        warn_of_ignored(self.config, [strategy])
        self.strategy = strategy if self.config.enabled else "fixed"
        detection = self.config.drift_detection
        detects_drift = self.strategy in reasons.ADAPTIVE if detection is None else detection
        self._ledger = Ledger(self.config, checks.clock(clock), detects_drift, on_drift)
        self._scoring = Scoring(self._ledger, self.strategy)
        self._pool, self._pacer = self._ledger.pool, self._scoring.pacer
        self._rng = Rng(checks.seed(seed))
        self._last_turn: dict[str, int] = {}  # for each task type, a place in the pool
        self._escalated: set[str] = set()
        if agents is not None:
            self.add_agents(agents)

    # Deciding

    def select(
        self,
        description: str | None = None,
        *,
        task_type: str | None = None,
        agents: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        explain: bool = False,
        context: Mapping[str, object] | None = None,
        features: Sequence[float] | None = None,
        follows: Pick | str | None = None,
    ) -> Pick:
        last = None if follows is None else self._known_pick(follows)
        task_type = self._task_type(description, last.task_type if last and task_type is None else task_type)
        given = None if agents is None else checks.agent_names(agents)
        excluded = () if exclude is None else tuple(checks.agent_names(exclude))
        facts = () if context is None else checks.context(context)
        vector = () if features is None else checks.features(features).tolist()
        job = Job(task_type, description, given, excluded)
        self._pool.require(given or ())
        if last and (pick := self._stay(job, last.agent)):
            return pick
        return self._pick(job._replace(reading=self._read(description, facts, vector)), explain)

    def _stay(self, job: Job, agent: str) -> Pick | None:
        """Give a later turn to the agent that had the work, if it can take it and the day can pay for it."""
        now, candidates = self._ledger.tick(), self._pool.candidates(job.task_type, job.given)
        if agent not in self._ledger.available(candidates.agents, set(job.excluded)):
            return None
        if self.config.daily_budget and not self._pacer.can_afford(
            self._ledger.expected_cost(agent, job.stage), now
        ):
            return None
        reason = reasons.UNSCORED[reasons.FOLLOWS]
        return self._ledger.open(Pick(uuid.uuid4().hex, agent, job, reasons.FOLLOWS, 0, 0, reason, now))

    def _read(
        self, text: str | None, facts: Sequence[str] = (), vector: Sequence[float] = ()
    ) -> Reading | None:
        is_read = self.strategy == "contextual" and (text or facts or vector)
        return self._ledger.model.read(text, facts, vector) if is_read else None

    def _pick(self, job: Job, explain: bool = False) -> Pick:
        now, stage, excluded = self._ledger.tick(), job.stage, {*job.excluded, *job.tried}
        self._pool.require(job.given or ())

        # Who could take the task?
        candidates, price = self._pool.candidates(job.task_type, job.given), self._scoring.price(job)
        available = self._ledger.available(candidates.agents, excluded)
        if not available:
            raise self._ledger.nobody_available(job.task_type, candidates.agents, excluded)

        # Which of them should? If the day's money is too little for that one, the cheapest.
        scout, has_searched = self._scoring.scout(job, price, available, self._pool)
        scores = self._scoring.scores(job, self._pool, available, self._scoring.terms(price, scout), scout)
        agent = self._choose(stage, candidates, available, scores)
        is_scored = self.strategy not in reasons.UNSCORED
        # Other processes may have as many dear picks on their way as are known to be in flight.
        room = self._ledger.expected_cost(agent, stage) * (1 + len(self._pacer.account.reserved))
        if is_scored and not self._pacer.can_afford(room, now):
            price = self._pacer.highest_price()
            scores = self._scoring.scores(
                job, self._pool, available, self._scoring.terms(price)._replace(gives_turns=False)
            )
            agent = min(available, key=scores.order)

        # Is that worth the money?
        (exploitation, exploration), cost = scores.parts[agent], self._ledger.expected_cost(agent, stage)
        if self.config.daily_budget and not self._pacer.can_afford(cost, now):
            spent, _, _, reserved, _ = self.spending()
            wait = (day_of(now) + 1) * 86_400 - now
            raise reasons.budget_exhausted(self.config.daily_budget, spent, reserved, cost, wait)
        worth = (1 - price.rescue) * (exploitation + exploration) + price.rescue
        if is_scored and job.tried and price != Price() and worth <= 0:
            raise NoAgentAvailable("no further attempt is worth its cost")

        # The pick stays open, and counts against its agent's bonus, until it is settled.
        tries, fell_back = scores.evidence[agent].tries, candidates.fell_back
        reason = reasons.earlier_attempts(list(job.tried))
        reason += wording.for_pick(self.strategy, job.task_type, exploitation, exploration, tries, fell_back)
        if is_scored and (cause := reasons.PRICE_CAUSES.index(price.cause)):
            reason += reasons.money(cause, price.plain, price.charged, cost)
        ranking = scores.ranking(available, limits.EXPLAINED_AGENTS) if explain else None
        pick = Pick(
            uuid.uuid4().hex, agent, job, self.strategy, exploitation, exploration, reason, now, ranking
        )
        self._ledger.open(pick)
        self._last_turn[stage] = self._pool.places[agent]
        if job.reading:
            usual = uct.mean(*uct.reported(scores.evidence[agent], "cost"), math.nan)
            self._ledger.lessons[pick.id] = Lesson(job.reading, agent, scores.rates[agent], usual)
        self._scoring.keep(has_searched)
        return pick

    def _choose(self, task_type: str, candidates: Candidates, available: list[str], scores: Scores) -> str:
        if self.strategy == "round-robin":
            places, last = self._pool.places, self._last_turn.get(task_type, -1)
            return next((agent for agent in available if places[agent] > last), available[0])
        if self.strategy == "fixed":
            return next((agent for agent in candidates.preferred if agent in available), available[0])
        if self.strategy == "random":
            # Any available agent is as likely as another. The blind draws spare the native core a scan.
            pool = list(self._pool.places)
            draws = (self._rng.one_of(pool) for _ in range(BLIND_DRAWS))
            drawn = next((agent for agent in draws if agent in available), None)
            return drawn or self._rng.one_of(available)
        return min(available, key=scores.order)

    def select_many(self, task_types: Iterable[str]) -> list[Pick]:
        names = [checks.name(task_type, "task type") for task_type in checks.listed(task_types, "task_types")]
        picks = []
        try:
            for task_type in names:
                picks.append(self.select(task_type=task_type))
        except NoAgentAvailable:
            for pick in picks:
                self.cancel(pick)
            raise
        return picks

    def rank(
        self, description: str | None = None, *, task_type: str | None = None, limit: int | None = None
    ) -> pa.Table:
        task_type, limit = self._task_type(description, task_type), checks.limit(limit)
        self._ledger.tick()
        pool = self._pool if self._pool.has_started else Pool(self.config)
        pool.require()
        job = Job(task_type, reading=self._read(description))
        available = self._ledger.available(pool.candidates(task_type).agents, set())
        scout, _ = self._scoring.scout(job, price := self._scoring.price(job), available, pool)
        scores = self._scoring.scores(job, pool, available, self._scoring.terms(price, scout), scout)
        return ranking_table(scores.ranking(available, len(available) if limit is None else limit))

    def classify(self, description: str) -> str:
        return self.classifier.classify(description)

    @cached_property
    def classifier(self) -> Classifier:
        return classifier_for(self.config)

    def _task_type(self, description: str | None, task_type: str | None) -> str:
        text = "" if description is None else checks.description(description)
        return self.classify(text) if task_type is None else checks.name(task_type, "task type")

    # Money

    def escalate(self, pick_or_id: Pick | str) -> Pick | None:
        pick = self._own_pick(pick_or_id)
        if pick.id not in self._ledger.results:
            raise reasons.not_ended()
        if self._ledger.results[pick.id] or pick.attempt > self.config.max_escalations:
            return None
        if pick.id in self._escalated:
            raise reasons.escalated_before()
        # A cancellation says nothing of how hard the task is.
        failures = pick.job.failures + (self._ledger.results[pick.id] is False)
        job = pick.job._replace(tried=(*pick.job.tried, pick.agent), failures=failures)
        try:
            following = self._pick(job._replace(reading=job.reading or self._read(job.description)))
        except NoAgentAvailable:
            return None
        self._escalated.add(pick.id)
        return following

    def spending(self) -> Spending:
        account, today = self._ledger.account, day_of(self._ledger.tick())
        costs = list(account.reserved.values())
        if not self.config.is_paced:  # Then nothing was put aside, so it goes by what is known now.
            costs = [
                self._ledger.expected_cost(pick.agent, pick.job.stage) for pick in self._ledger.in_flight()
            ]
        totals = account.spent_on(today), account.tasks[today], account.total(costs)
        return Spending.of(*totals, self.config.daily_budget, self.config.budget_per_task)

    # Learning

    def record(
        self,
        pick_or_id: Pick | str,
        success: bool,
        *,
        duration: float | None = None,
        quality: float | None = None,
        cost: float | None = None,
    ) -> bool:
        outcome = Outcome(checks.success(success), *checks.measures(duration, quality, cost))
        return self._ledger.settle(self._own_pick(pick_or_id), outcome)

    def cancel(self, pick_or_id: Pick | str) -> bool:
        return self._ledger.settle(self._own_pick(pick_or_id), Outcome())

    def record_many(self, picks: Iterable[Pick | str], outcomes: Any) -> list[bool]:
        picks = checks.listed(picks, "picks")
        rows = [checks.outcome_row(row, i) for i, row in enumerate(checks.outcome_rows(outcomes, len(picks)))]
        own = [self._own_pick(pick) for pick in picks]
        return [
            self.record(pick, bool(row.success), duration=row.duration, quality=row.quality, cost=row.cost)
            for pick, row in zip(own, rows, strict=True)
        ]

    def observe(
        self,
        agent: str,
        task_type: str,
        success: bool,
        *,
        duration: float | None = None,
        quality: float | None = None,
        cost: float | None = None,
        at: float | datetime | None = None,
    ) -> None:
        outcome = Outcome(checks.success(success), *checks.measures(duration, quality, cost))
        task_type, agent = checks.name(task_type, "task type"), checks.name(agent, "agent")
        timestamp = self._ledger.tick() if at is None else checks.past_time(at, self._ledger.tick())
        self._pool.require([agent])
        if self._ledger.is_kept(timestamp):
            self._ledger.add_and_detect(Job(task_type), Observation(agent, task_type, outcome, timestamp))
        else:
            reasons.warn_of_expired(1, self.config.retention_days)

    def ingest(self, outcomes: TableLike) -> Ingested:
        rows = read_outcomes(outcomes, self._ledger.tick())
        if rows:
            # An agent that was removed stays out: its history is no reason to pick it again.
            removed = self._pool.known - self._pool.places.keys() - self._pool.retired
            self._pool.add(seen.agent for seen in rows if seen.agent not in removed)
            self._pool.retire_stand_ins()
        kept = [seen for seen in rows if self._ledger.is_kept(seen.timestamp)]
        for seen in kept:
            self._ledger.add(seen)
        if expired := len(rows) - len(kept):
            reasons.warn_of_expired(expired, self.config.retention_days)
        return Ingested(len(kept), expired)

    def stats(self) -> pa.Table:
        now = self._ledger.tick()
        rows = (
            history.statistics(agent, task_type, now)
            for task_type, by_agent in self._ledger.histories.items()
            for agent, history in by_agent.items()
        )
        counts = ("attempts", "unanswered", "in_flight", "errors")
        return statistics_table(row for row in rows if any(row[name] for name in counts))

    @property
    def changes(self) -> tuple[Change, ...]:
        kept = (change for change in self._ledger.changes if self._ledger.is_kept(change.time))
        return tuple(sorted(kept, key=lambda change: (change.time, change)))

    def _known_pick(self, pick_or_id: Pick | str) -> Pick:
        pick = self._ledger.picks.get(str(getattr(pick_or_id, "id", pick_or_id)))
        if pick is None:
            raise reasons.foreign_pick()
        return pick

    def _own_pick(self, pick_or_id: Pick | str) -> Pick:
        pick = self._known_pick(pick_or_id)
        if self._ledger.tick() - pick.timestamp > limits.SETTLE_DAYS * 86_400:
            raise reasons.stale_pick(self._ledger.now - pick.timestamp)
        return pick

    # The pool

    @property
    def agents(self) -> tuple[str, ...]:
        return tuple(self._pool.places)

    @property
    def paused(self) -> dict[str, float]:
        return self._ledger.paused()

    def add_agent(self, agent: Any) -> None:
        self.add_agents([agent])

    def add_agents(self, agents: Iterable[Any]) -> None:
        self._pool.add(names := checks.agent_names(agents))
        if names:
            self._pool.retire_stand_ins()

    def remove_agent(self, agent: str) -> None:
        name = checks.agent_name(agent)
        self._pool.require([name])
        self._pool.remove(name)

    def pause(self, agent: str, seconds: float | None = None) -> None:
        length, name = checks.pause_length(seconds), checks.agent_name(agent)
        self._pool.require([name])
        self._pool.paused_until[name] = self._ledger.tick() + length

    def resume(self, agent: str) -> None:
        self.pause(agent, 0)
