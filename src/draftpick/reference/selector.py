"""The in-memory calls of `draftpick.Selector`, with a scan where that has a tournament.

`select` and `record` are the whole loop. On a first reading, pass over what serves `adaptive` and drift.
"""

import math
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property
from typing import Any

import pyarrow as pa

from draftpick import limits, reasons
from draftpick._base import checks
from draftpick._base.records import Ingested, Outcome, ranking_table
from draftpick.changes import Change, announce
from draftpick.classify import Classifier, classifier_for
from draftpick.config import Config, config_or_default
from draftpick.config.strategy import default_strategy, warn_of_ignored
from draftpick.errors import InvalidValue, NoAgentAvailable
from draftpick.reference import uct, wording
from draftpick.reference.adaptive import Adaptive, Situation
from draftpick.reference.drift import DriftDetector, has_fallen
from draftpick.reference.history import History, Observation, Pick, day_of
from draftpick.reference.pool import Candidates, Pool
from draftpick.reference.rng import Rng
from draftpick.reference.scores import Scores
from draftpick.reference.tables import read_outcomes, statistics_table
from draftpick.tables import TableLike

STRATEGIES = ("uct", "adaptive", "round-robin", "fixed", "random")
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
        self._clock = checks.clock(clock) or time.time
        self._now = limits.EARLIEST_TIME
        self._rng = Rng(checks.seed(seed))
        self._pool = Pool(self.config)
        self._histories: dict[str, dict[str, History]] = defaultdict(dict)  # by task type, then agent
        self._picks: dict[str, Pick] = {}
        self._last_turn: dict[str, int] = {}  # for each task type, a place in the pool
        self._adaptive = Adaptive(self.config)
        detection = self.config.drift_detection
        self._detects_drift = self.strategy == "adaptive" if detection is None else detection
        self._detectors: dict[str, DriftDetector] = defaultdict(DriftDetector)
        self._changes: list[Change] = []
        self._on_drift = on_drift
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
    ) -> Pick:
        task_type = self._task_type(description, task_type)
        given = None if agents is None else checks.agent_names(agents)
        excluded = set() if exclude is None else set(checks.agent_names(exclude))
        self._tick()
        self._pool.require(given or ())

        # Who could take the task?
        candidates = self._pool.candidates(task_type, given)
        available = self._available(candidates.agents, excluded)
        if not available:
            raise self._nobody_available(task_type, candidates.agents, excluded)

        # Which of them should?
        scores = self._scores(task_type, self._pool, candidates, available, is_pick=True)
        agent = self._choose(task_type, candidates, available, scores)

        # The pick stays open, and counts against its agent's bonus, until it is settled.
        exploitation, exploration = scores.parts[agent]
        tries = scores.evidence[agent].tries
        pick = Pick(
            id=uuid.uuid4().hex,
            agent=agent,
            task_type=task_type,
            description=description,
            strategy=self.strategy,
            exploitation=exploitation,
            exploration=exploration,
            reason=wording.for_pick(
                self.strategy, task_type, exploitation, exploration, tries, candidates.fell_back
            ),
            timestamp=self._now,
            ranking=scores.ranking(available, limits.EXPLAINED_AGENTS) if explain else None,
        )
        self._picks[pick.id] = self._history(agent, task_type).open_picks[pick.id] = pick
        return pick

    def _choose(self, task_type: str, candidates: Candidates, available: list[str], scores: Scores) -> str:
        if self.strategy == "round-robin":
            places, last = self._pool.places, self._last_turn.get(task_type, -1)
            agent = next((agent for agent in available if places[agent] > last), available[0])
            self._last_turn[task_type] = places[agent]
            return agent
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
        self._tick()
        pool = self._pool if self._pool.has_started else Pool(self.config)
        pool.require()
        candidates = pool.candidates(task_type)
        available = self._available(candidates.agents, set())
        scores = self._scores(task_type, pool, candidates, available, is_pick=False)
        return ranking_table(scores.ranking(available, len(available) if limit is None else limit))

    def classify(self, description: str) -> str:
        return self.classifier.classify(description)

    @cached_property
    def classifier(self) -> Classifier:
        return classifier_for(self.config)

    def _task_type(self, description: str | None, task_type: str | None) -> str:
        text = "" if description is None else checks.description(description)
        return self.classify(text) if task_type is None else checks.name(task_type, "task type")

    def _scores(
        self, task_type: str, pool: Pool, candidates: Candidates, available: list[str], is_pick: bool
    ) -> Scores:
        evidence = self._evidence(task_type, available)
        if self.strategy == "adaptive":
            parts = self._adaptive.score_agents(self._situation(task_type, pool), available, is_pick)
        else:
            parts = uct.score_agents(evidence, self.config)
        return Scores(evidence, parts, candidates.preferred, self.strategy)

    def _situation(self, task_type: str, pool: Pool) -> Situation:
        records: dict[str, dict[str, uct.Evidence]] = defaultdict(dict)
        for name, by_agent in self._histories.items():
            for agent, history in by_agent.items():
                records[agent][name] = history.evidence(self._now)
        agents, preferred, _, is_closed = pool.candidates(task_type)
        here = self._histories[task_type]
        free = self._available(agents, set())
        fallen = [agent for agent in free if agent in here and has_fallen(here[agent], self._now)]
        epoch = day_of(self._now), len(self._changes)
        listed = len(agents) if is_closed else None
        return Situation(task_type, records, free, listed, preferred, fallen, len(pool.places), epoch)

    def _evidence(self, task_type: str, agents: list[str]) -> dict[str, uct.Evidence]:
        """Return the evidence of these agents, and of every other with history in the task type."""
        evidence = {
            agent: history.evidence(self._now) for agent, history in self._histories[task_type].items()
        }
        return evidence | {agent: uct.Evidence() for agent in agents if agent not in evidence}

    def _available(self, agents: list[str], excluded: set[str]) -> list[str]:
        out = excluded | self.paused.keys()
        return [agent for agent in agents if agent not in out and not self._is_full(agent)]

    def _is_full(self, agent: str) -> bool:
        capacity = self._pool.capacity(agent)
        if capacity is None:
            return False
        histories = self._histories_of(agent).values()
        return sum(history.evidence(self._now).in_flight for history in histories) >= capacity

    def _nobody_available(
        self, task_type: str, candidates: list[str], excluded: set[str]
    ) -> NoAgentAvailable:
        wanted = set(candidates) - excluded
        ends = [until for agent, until in self.paused.items() if agent in wanted]
        return reasons.nobody_available(
            task_type,
            pool_size=len(self.agents),
            excluded=len(candidates) - len(wanted),
            blocked={reasons.PAUSED: len(ends), reasons.FULL: len(wanted) - len(ends)},
            wait=min(ends, default=math.inf) - self._now,
        )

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
        pick = self._own_pick(pick_or_id)
        if not self.cancel(pick):
            return False
        self._add_and_detect(Observation(pick.agent, pick.task_type, outcome, self._now))
        return True

    def cancel(self, pick_or_id: Pick | str) -> bool:
        pick = self._own_pick(pick_or_id)
        return self._history(pick.agent, pick.task_type).open_picks.pop(pick.id, None) is not None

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
        timestamp = self._tick() if at is None else checks.past_time(at, self._tick())
        self._pool.require([agent])
        if self._is_kept(timestamp):
            self._add_and_detect(Observation(agent, task_type, outcome, timestamp))
        else:
            reasons.warn_of_expired(1, self.config.retention_days)

    def ingest(self, outcomes: TableLike) -> Ingested:
        rows = read_outcomes(outcomes, self._tick())
        if rows:
            # An agent that was removed stays out: its history is no reason to pick it again.
            removed = self._pool.known - self._pool.places.keys()
            self._pool.add(seen.agent for seen in rows if seen.agent not in removed)
        kept = [seen for seen in rows if self._is_kept(seen.timestamp)]
        for seen in kept:
            self._history(seen.agent, seen.task_type).add(seen)
        if expired := len(rows) - len(kept):
            reasons.warn_of_expired(expired, self.config.retention_days)
        return Ingested(len(kept), expired)

    def stats(self) -> pa.Table:
        now = self._tick()
        rows = (
            history.statistics(agent, task_type, now)
            for task_type, by_agent in self._histories.items()
            for agent, history in by_agent.items()
        )
        counts = ("attempts", "unanswered", "in_flight", "errors")
        return statistics_table(row for row in rows if any(row[name] for name in counts))

    @property
    def changes(self) -> tuple[Change, ...]:
        kept = (change for change in self._changes if self._is_kept(change.time))
        return tuple(sorted(kept, key=lambda change: (change.time, change)))

    def _add_and_detect(self, seen: Observation) -> None:
        """Add an outcome and test for drift: for outcomes that come one by one, whose order counts."""
        history, detector = self._history(seen.agent, seen.task_type), self._detectors[seen.agent]
        is_telling = self._detects_drift and detector.update(seen, history, self._now)
        history.add(seen)
        if is_telling and (change := detector.detect(seen, self._histories_of(seen.agent), self._now)):
            self._changes.append(change)
            announce(change, self._on_drift)

    def _is_kept(self, timestamp: float) -> bool:
        return day_of(self._now) - day_of(timestamp) <= self.config.retention_days

    def _history(self, agent: str, task_type: str) -> History:
        return self._histories[task_type].setdefault(agent, History(self.config))

    def _histories_of(self, agent: str) -> dict[str, History]:
        return {name: by_agent[agent] for name, by_agent in self._histories.items() if agent in by_agent}

    def _own_pick(self, pick_or_id: Pick | str) -> Pick:
        pick = self._picks.get(str(getattr(pick_or_id, "id", pick_or_id)))
        if pick is None:
            raise reasons.foreign_pick()
        if self._tick() - pick.timestamp > limits.SETTLE_DAYS * 86_400:
            raise reasons.stale_pick(self._now - pick.timestamp)
        return pick

    def _tick(self) -> float:
        """Read the clock. Time never runs backward."""
        self._now = max(self._now, checks.epoch_seconds(self._clock(), "the clock's time"))
        return self._now

    # The pool

    @property
    def agents(self) -> tuple[str, ...]:
        return tuple(self._pool.places)

    @property
    def paused(self) -> dict[str, float]:
        now, ends = self._tick(), self._pool.paused_until
        return {agent: until for agent, until in ends.items() if until > now and agent in self._pool.places}

    def add_agent(self, agent: Any) -> None:
        self.add_agents([agent])

    def add_agents(self, agents: Iterable[Any]) -> None:
        self._pool.add(checks.agent_names(agents))

    def remove_agent(self, agent: str) -> None:
        name = checks.agent_name(agent)
        self._pool.require([name])
        self._pool.remove(name)

    def pause(self, agent: str, seconds: float | None = None) -> None:
        length, name = checks.pause_length(seconds), checks.agent_name(agent)
        self._pool.require([name])
        self._pool.paused_until[name] = self._tick() + length

    def resume(self, agent: str) -> None:
        self.pause(agent, 0)
