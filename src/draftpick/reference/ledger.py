"""All that a selector knows, and how time, picks and outcomes change it."""

import math
import time
from collections import defaultdict
from collections.abc import Callable

from draftpick import limits, reasons
from draftpick._base import checks
from draftpick._base.records import Outcome
from draftpick.changes import Change, announce
from draftpick.config import Config
from draftpick.errors import NoAgentAvailable
from draftpick.reference import uct
from draftpick.reference.account import SILENCE, Account
from draftpick.reference.contextual import Lesson, TextModel
from draftpick.reference.drift import DriftDetector
from draftpick.reference.history import History, Job, Observation, Pick, as_attempt, day_of
from draftpick.reference.pool import Pool


class Ledger:
    def __init__(
        self,
        config: Config,
        clock: Callable[[], float] | None,
        detects_drift: bool,
        on_drift: Callable[[Change], object] | None,
    ) -> None:
        self.config, self.pool, self.account = config, Pool(config), Account(config)
        self._clock, self.now = clock or time.time, limits.EARLIEST_TIME
        self.histories: dict[str, dict[str, History]] = defaultdict(dict)  # by task type, then agent
        self.picks: dict[str, Pick] = {}
        self.results: dict[str, bool | None] = {}  # of the picks that have ended; None if cancelled
        self.answers = 0  # outcomes and silences so far
        self.model, self._tasks_suit = TextModel(config), False
        self.lessons: dict[str, Lesson] = {}  # by pick
        self.changes: list[Change] = []
        self._detects_drift, self._on_drift = detects_drift, on_drift
        self._detectors: dict[str, DriftDetector] = defaultdict(DriftDetector)

    # Time

    def tick(self) -> float:
        """Read the clock, and charge for the picks that have timed out. Time never runs backward."""
        self.now = max(self.now, checks.epoch_seconds(self._clock(), "the clock's time"))
        for pick in self.in_flight():
            if self.now > pick.timestamp + min(self.config.pick_timeout, limits.SETTLE_DAYS * 86_400):
                del self.account.reserved[pick.id]
                self._count_silence(pick, 1)
        return self.now

    def is_kept(self, timestamp: float) -> bool:
        return day_of(self.now) - day_of(timestamp) <= self.config.retention_days

    # Reading

    def _history(self, agent: str, task_type: str) -> History:
        return self.histories[task_type].setdefault(agent, History(self.config))

    def histories_of(self, agent: str) -> dict[str, History]:
        return {name: by_agent[agent] for name, by_agent in self.histories.items() if agent in by_agent}

    def evidence(self, task_type: str, agents: list[str]) -> dict[str, uct.Evidence]:
        """Return the evidence of these agents, and of every other with history in the task type."""
        evidence = {agent: history.evidence(self.now) for agent, history in self.histories[task_type].items()}
        return evidence | {agent: uct.Evidence() for agent in agents if agent not in evidence}

    def has_tries(self, agent: str) -> bool:
        return any(history.evidence(self.now).tries for history in self.histories_of(agent).values())

    def expected_cost(self, agent: str, stage: str) -> float:
        record = {name: history.evidence(self.now) for name, history in self.histories_of(agent).items()}
        return self.account.expected_cost(record, stage)

    def in_flight(self) -> list[Pick]:
        return [self.picks[each] for each in self.account.reserved]

    # Who is free

    def paused(self) -> dict[str, float]:
        now, ends = self.tick(), self.pool.paused_until
        return {agent: until for agent, until in ends.items() if until > now and agent in self.pool.places}

    def available(self, agents: list[str], excluded: set[str]) -> list[str]:
        out = excluded | self.paused().keys()
        return [agent for agent in agents if agent not in out and not self._is_full(agent)]

    def _is_full(self, agent: str) -> bool:
        capacity = self.pool.capacity(agent)
        if capacity is None:
            return False
        histories = self.histories_of(agent).values()
        return sum(history.evidence(self.now).in_flight for history in histories) >= capacity

    def nobody_available(self, task_type: str, candidates: list[str], excluded: set[str]) -> NoAgentAvailable:
        wanted = set(candidates) - excluded
        ends = [until for agent, until in self.paused().items() if agent in wanted]
        return reasons.nobody_available(
            task_type,
            pool_size=len(self.pool.places),
            excluded=len(candidates) - len(wanted),
            blocked={reasons.PAUSED: len(ends), reasons.FULL: len(wanted) - len(ends)},
            wait=min(ends, default=math.inf) - self.now,
        )

    # Changing

    def open(self, pick: Pick) -> Pick:
        self.picks[pick.id] = self._history(pick.agent, pick.job.stage).open_picks[pick.id] = pick
        self.account.reserved[pick.id] = self.expected_cost(pick.agent, pick.job.stage)
        return pick

    def settle(self, pick: Pick, outcome: Outcome) -> bool:
        if self._history(pick.agent, pick.job.stage).open_picks.pop(pick.id, None) is None:
            return False
        self.results[pick.id] = outcome.success
        if outcome.success is not None:
            self.add_and_detect(pick.job, Observation(pick.agent, pick.job.stage, outcome, self.now))
            if pick.id in self.lessons:
                self._tasks_suit = True
                self.model.learn(self.lessons[pick.id], outcome, day_of(self.now))
        if self.account.reserved.pop(pick.id, None) is None:
            self._count_silence(pick, -1)
        return True

    def _count_silence(self, pick: Pick, sign: int) -> None:
        seen = Observation(pick.agent, pick.job.stage, SILENCE, pick.timestamp)
        self.account.count(pick.job, seen, self.expected_cost(seen.agent, seen.task_type), sign)
        self.answers += sign

    def add(self, seen: Observation) -> None:
        self._history(seen.agent, seen.task_type).add(seen)
        if attempt := as_attempt(seen.outcome):
            self.answers += 1
            self.account.costs += [] if attempt.cost is None else [attempt.cost]

    def add_and_detect(self, job: Job, seen: Observation) -> None:
        """Add an outcome and test for drift: for outcomes that come one by one, whose order counts."""
        history, detector = self._history(seen.agent, seen.task_type), self._detectors[seen.agent]
        is_recent = self.account.count(job, seen, self.expected_cost(seen.agent, seen.task_type))
        if is_recent and self.config.is_paced and seen.outcome.cost is not None:
            history.follow_price(seen.outcome.cost, self.now)
        # How hard a later attempt is depends on who failed before, so a change there is not the agent's.
        is_telling = (
            self._detects_drift
            and not job.failures
            and detector.update(seen, history, self.now, self._tasks_suit)
        )
        self.add(seen)
        if is_telling and (change := detector.detect(seen, self.histories_of(seen.agent), self.now)):
            self.changes.append(change)
            announce(change, self._on_drift)
