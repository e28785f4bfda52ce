"""The parts of a report. Rates and their differences are fractions; an unknown figure is None."""

from typing import Literal

from msgspec import Struct

from draftpick.reasons import PRICE_CAUSES

Verdict = Literal["clear", "too close to call", "too little data", "no rival"]
Kind = Literal[
    "outage",
    "worse",
    "budget",
    "unanswered",
    "experiment",
    "exploration",
    "cheaper",
    "retire",
    "short of data",
]


class Estimate(Struct, frozen=True, gc=False):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


class SameMix(Struct, frozen=True, gc=False):
    """What an agent would have done with the tasks of all agents, outages aside."""

    success_rate: Estimate
    mean_duration: float | None
    mean_cost: float | None
    is_thin: bool  # over a fifth of those tasks are of types in which it has under 10 outcomes


class Figures(Struct, frozen=True, gc=False):
    """The first attempts of one agent in one task type. None for either means all of them."""

    agent: str | None
    task_type: str | None
    attempts: int
    successes: int
    unanswered: int
    errors: int  # of every kind; rate limits and bad requests are no attempts
    in_outages: int  # of the attempts and unanswered picks, those that say nothing of skill
    success_rate: Estimate | None
    mean_duration: float | None
    mean_quality: float | None
    mean_cost: float | None


class Aims(Struct, frozen=True):
    """What the routing is taken to be trying for."""

    strategy: str
    settings: dict[str, float]  # the budgets and the weights of cost and time that it follows
    detects_drift: bool
    reads_tasks: bool  # It chooses by what a task says, so that a type's outcomes don't compare.
    has_picks: bool  # False if the last week's outcomes were all imported or observed

    @property
    def weighs_cost(self) -> bool:
        return any(name in self.settings for name in PRICE_CAUSES)


class SingleAgent(Struct, frozen=True):
    """The routing, with its later attempts, against giving every task once to one agent."""

    agent: str
    success_rate: Estimate  # that agent's
    gain: Estimate  # the routing's, over that
    saved: Estimate | None  # in all
    saved_share: Estimate | None  # of what that agent would have cost
    is_thin: bool


class DaySpent(Struct, frozen=True):
    day: str
    tasks: int
    cost: float


class Escalation(Struct, frozen=True):
    failed: int  # first attempts
    rescued: int
    cost: float | None  # of the later attempts
    agents: list[Figures]  # their later attempts


class Baseline(Struct, frozen=True):
    """The routing against an even split of the same tasks, estimated from the routing's own outcomes."""

    achieved: float  # successes, of outcomes and unanswered picks outside outages
    success_rate: Estimate  # of the even split
    gain: Estimate
    time_change: Estimate | None  # -0.2 is a fifth less


class Target(Struct, frozen=True):
    name: str
    unit: Literal["absolute", "relative"]  # a difference of rates, or a fraction of the baseline
    goal: float
    result: Estimate | None
    basis: Literal["measured", "estimate"] | None
    status: Literal["met", "missed", "unclear", "no data", "not applicable"]


class Contender(Struct, frozen=True, gc=False):
    agent: str
    tasks: int  # outcomes and unanswered picks; since its change, if it had one
    success_rate: Estimate
    mean_cost: float | None


class Route(Struct, frozen=True):
    """Whom the selector rates highest. `leader` is only the best guess unless the verdict is "clear"."""

    task_type: str
    tasks: int
    verdict: Verdict
    leader: Contender | None
    runner_up: Contender | None
    untried: int  # candidates with no outcome, of which the verdict says nothing


class Recommendation(Struct, frozen=True):
    kind: Kind
    action: str
    evidence: str
    agent: str | None = None
    task_type: str | None = None


class VariantFigures(Struct, frozen=True):
    name: str
    strategy: str
    weight: float  # in the latest split
    picks: int  # outcomes and unanswered picks
    successes: int
    unanswered: int
    in_flight: int
    mean_duration: float | None
    mean_cost: float | None


class Lift(Struct, frozen=True):
    """A variant against the control. The intervals hold however often one looks."""

    variant: str
    verdict: Literal[
        "better", "worse", "no clear difference", "too little data", "too few keys", "uneven split"
    ]
    success: Estimate | None = None
    time_change: Estimate | None = None
    cost_change: Estimate | None = None


class ExperimentResult(Struct, frozen=True):
    name: str
    control: str
    first_day: str
    last_day: str
    is_current: bool  # it had picks in the last week that has any outcomes
    splits: int  # how many sets of weights it has run under
    variants: list[VariantFigures]
    lifts: list[Lift]


class Traffic(Struct, frozen=True, gc=False):
    """An agent's outcomes on one UTC day."""

    day: str
    agent: str
    attempts: int
    successes: int


class AgentHealth(Struct, frozen=True, gc=False):
    """A row of `Selector.health`, with its times in ISO 8601."""

    agent: str
    state: str
    reason: str | None
    since: str | None
    next_try: str | None
    tasks_until_next_try: int | None
    availability: float


class SkillChange(Struct, frozen=True):
    agent: str
    time: str
    task_types: list[str]
    before: float
    after: float


class Findings(Struct, frozen=True):
    generated_at: str
    first_day: str | None
    last_day: str | None
    overall: Figures
    aims: Aims
    is_routed: bool  # The comparisons are of the selector's picks alone; with too few, of all outcomes.
    solved: float | None  # the share of tasks, by any attempt and outages aside
    spent: float | None  # on all attempts
    single_agents: list[SingleAgent]  # the best, and then the next if it may be better
    spending: list[DaySpent]  # in the last week that has outcomes
    escalation: Escalation | None
    baseline: Baseline | None
    no_baseline_because: str | None
    targets: list[Target]
    experiments: list[ExperimentResult]  # the latest first
    recommendations: list[Recommendation]  # the most pressing first
    routing: list[Route]  # the busiest first, like `agents` and `task_types`
    agents: list[Figures]
    same_mix: dict[str, SameMix]  # by agent
    health: list[AgentHealth]  # in the pool's order
    changes: list[SkillChange]  # the latest first
    removed_agents: list[str]
    task_types: list[Figures]
    pairs: list[Figures]
    traffic: list[Traffic]
