"""Recommendations, the most pressing kind first. Each rule asks for more evidence than luck would give."""

from collections.abc import Iterable, Iterator

import numpy as np

from draftpick._base.health import DOWN, utc
from draftpick._base.records import Health
from draftpick._base.text import counted
from draftpick.report.comparison import LEAST_OUTCOMES
from draftpick.report.counts import Counts, iso_day, mean_of, tasks_of
from draftpick.report.declines import Decline
from draftpick.report.intervals import Array, Z, ratio, wilson, z_for
from draftpick.report.routes import EQUAL_WITHIN, LEAST_FOR_LEADER, LEAST_FOR_TYPE, Standings
from draftpick.report.rows import ExperimentResult, Recommendation, Route
from draftpick.report.words import amount, percent, points, shortened, span

RECENT_DAYS = 7
LEAST_TASKS = 20
RETIRING_GAP = 0.10  # below what the leaders achieve on the same task types
LEAST_SAVING = 0.25
TOLERATED_UNANSWERED = 0.05
TOLERATED_ERRORS = 0.05  # of an agent's recent calls
SHORTEST_OUTAGE = 3  # errors or lost tasks
TOLERATED_LOSS = 0.03  # of recent success, to agents known to be worse


def from_health(health: list[Health]) -> Iterator[Recommendation]:
    """Recommend a look at the agents that are down now, and then at those whose calls often err."""
    for row in health:
        if row.state in DOWN and row.since is not None:
            yield Recommendation(
                "outage",
                f"Find out why {shortened(row.agent)} is down",
                f"The circuit breaker has had it out since {utc(row.since)}: {row.reason}. "
                "It gets a task now and then, and returns with its standing when one succeeds.",
                row.agent,
            )
    for row in health:
        if row.state not in DOWN and row.availability < 1 - TOLERATED_ERRORS:
            yield Recommendation(
                "outage",
                f"Check the errors of {shortened(row.agent)}",
                f"About {percent(1 - row.availability)} of its recent calls got no answer. "
                "It gets fewer tasks while that lasts.",
                row.agent,
            )


def from_experiments(experiments: Iterable[ExperimentResult]) -> Iterator[Recommendation]:
    for experiment in (each for each in experiments if each.is_current):
        name, control = shortened(experiment.name), shortened(experiment.control)
        for lift in experiment.lifts:
            variant = shortened(lift.variant)
            if lift.success and lift.verdict in ("better", "worse"):
                winner, loser = (variant, control) if lift.verdict == "better" else (control, variant)
                yield Recommendation(
                    "experiment",
                    f"Prefer {winner} to {loser}",
                    f"In the experiment “{name}”, {variant} changed success by "
                    f"{points(lift.success.value)} points ({span(lift.success, points)}).",
                )
            elif lift.verdict == "uneven split":
                yield Recommendation(
                    "experiment",
                    f"Check how the picks of “{name}” are cancelled",
                    f"The picks that remain for {variant} and {control} don't match their weights, "
                    "so the two may no longer have the same kind of tasks.",
                )


def from_declines(standings: Standings, declines: Iterable[Decline]) -> Iterator[Recommendation]:
    counts = standings.counts
    for decline in declines:
        if decline.agent < counts.pool_size:
            agent = counts.agents[decline.agent]
            task_type = None if decline.task_type is None else counts.task_types[decline.task_type]
            where = f" at {shortened(task_type)}" if task_type else ""
            yield Recommendation(
                "worse",
                f"Find out why {shortened(agent)} got worse{where}",
                _evidence(decline),
                agent,
                task_type,
            )


def _evidence(decline: Decline) -> str:
    day, before, after = iso_day(decline.day), percent(decline.before), percent(decline.after)
    if decline.tasks is None:
        return f"On {day} the selector detected a fall in its success rate, from {before} to about {after}."
    earlier, later = decline.tasks
    return f"It succeeded in {after} of {later:,} tasks since {day}, against {before} of {earlier:,} before."


def unanswered(counts: Counts) -> Iterator[Recommendation]:
    """Recommend a check of the agents that often don't answer, and of the caller for what is spread out."""
    lost, tasks = counts.by_agent(counts.pairs["unanswered"]), counts.by_agent(tasks_of(counts.pairs))
    among_others = ratio(lost.sum() - lost, tasks.sum() - tasks, 0.0)
    least, _ = wilson(lost, tasks, z_for(int((tasks > 0).sum())))
    stands_out = (lost >= 3) & (least > np.maximum(TOLERATED_UNANSWERED, 2 * among_others))
    for agent in sorted(np.flatnonzero(stands_out[: counts.pool_size]), key=lambda agent: -lost[agent]):
        yield Recommendation(
            "unanswered",
            f"Check why {shortened(counts.agents[agent])} doesn't answer",
            f"{lost[agent]:,.0f} of its {tasks[agent]:,.0f} picks ({percent(lost[agent] / tasks[agent])}) "
            f"timed out with no outcome, against {percent(among_others[agent])} for the other agents.",
            counts.agents[agent],
        )
    rest, of = lost[~stands_out].sum(), tasks[~stands_out].sum()
    if rest >= 3 and rest > TOLERATED_UNANSWERED * of:
        yield Recommendation(
            "unanswered",
            "Record or cancel every pick, or raise pick_timeout",
            f"{rest:,.0f} of {of:,.0f} picks ({percent(rest / of)}) timed out with no outcome. "
            "Each counts against the agent that got it.",
        )


def stand_ins(standings: Standings, recorded: Counts) -> Array:
    """Return a mask of the pairs whose task type's leader was lately out, which left it no better choice."""
    counts, days = standings.counts, recorded.days
    is_recent = days["day"] > counts.today - RECENT_DAYS
    troubles = np.bincount(days["agent"], (days["errors"] + days["excused"] + days["lost"]) * is_recent)
    were_out = {recorded.agents[agent] for agent in np.flatnonzero(troubles >= SHORTEST_OUTAGE)}
    was_out = np.array([name in were_out for name in counts.agents], bool)
    mask: Array = standings.is_rival & was_out[counts.agent[standings.leader]]
    return mask


def costly_exploration(
    standings: Standings, experiments: list[ExperimentResult], standing_in: Array
) -> Iterator[Recommendation]:
    counts, leader = standings.counts, standings.leader
    tasks, successes = counts.tallies_since(counts.today + 1 - RECENT_DAYS)
    # Taken together, many agents that are each tried too little to judge can still be clearly worse.
    elsewhere = tasks * (standings.is_rival & ~standing_in)
    sent = elsewhere.sum()
    if sent < LEAST_OUTCOMES:
        return
    won, assured = successes[elsewhere > 0].sum(), elsewhere @ standings.assured[leader]
    loss = (assured - sent * wilson(won, sent)[1]) / tasks.sum()
    loss -= sum(_cost_of_control(each) for each in experiments if each.is_current)
    if loss >= TOLERATED_LOSS:
        yield Recommendation(
            "exploration",
            "Explore less, and give the leaders more",
            f"In the last {RECENT_DAYS} days, {percent(sent / tasks.sum())} of tasks went to an agent other "
            f"than their type's leader, and {percent(won / sent)} of those succeeded, where the leaders "
            f"should reach {percent(assured / sent)}. Exploring cost about {100 * loss:.0f} points. "
            "Try a smaller pool. If the strategy is uct, try adaptive or a lower exploration_constant.",
        )


def _cost_of_control(experiment: ExperimentResult) -> float:
    """Return the success that an experiment gives up on purpose, which is not the strategy's doing."""
    weight = next(each.weight for each in experiment.variants if each.name == experiment.control)
    return weight * max([0.0, *(lift.success.value for lift in experiment.lifts if lift.success)])


def to_retire(
    standings: Standings, declines: Iterable[Decline], standing_in: Array
) -> Iterator[Recommendation]:
    """Recommend retiring agents that are weak everywhere. One that just got worse is for mending first."""
    counts, running = standings.counts, standings.is_running
    bar = standings.assured[standings.leader]
    tasks, won = counts.by_agent(standings.tasks * running), counts.by_agent(standings.successes * running)
    expected = ratio(counts.by_agent(standings.tasks * running * bar), tasks, 0.0)
    shines = (standings.tasks >= LEAST_FOR_LEADER) & (standings.successes >= bar * standings.tasks)
    has_a_niche = (
        counts.by_agent(running & (shines | standings.is_near_top | _spares(standings, standing_in))) > 0
    )
    _, at_best = wilson(won, tasks, z_for(int((tasks >= LEAST_TASKS).sum())))
    is_weak = (tasks >= LEAST_TASKS) & ~has_a_niche & (at_best < expected - RETIRING_GAP)
    is_weak[[decline.agent for decline in declines]] = False
    task_types = counts.by_agent(running)
    surplus = won - expected * tasks
    for agent in sorted(np.flatnonzero(is_weak), key=lambda agent: surplus[agent]):
        yield Recommendation(
            "retire",
            f"Retire {shortened(counts.agents[agent])}",
            f"It succeeded in {percent(won[agent] / tasks[agent])} of {tasks[agent]:,.0f} tasks, where the "
            f"leaders should reach {percent(expected[agent])}. It was tried in "
            f"{counted(int(task_types[agent]), 'task type')}, and is near the top in none.",
            counts.agents[agent],
        )


def _spares(standings: Standings, standing_in: Array) -> Array:
    """Return a mask of each task type's best stand-in and its busiest, which the next outage will need."""
    counts = standings.counts
    recent, _ = counts.tallies_since(counts.today + 1 - RECENT_DAYS)
    firsts = [
        counts.first_of_each_type(np.where(standing_in, merit, -np.inf))
        for merit in (standings.assured, recent)
    ]
    return np.isin(np.arange(len(recent)), firsts)


def cheaper_equals(standings: Standings) -> Iterator[Recommendation]:
    """Recommend agents that do as well for less than the one that their task type has spent the most on."""
    counts, sums = standings.counts, standings.sums
    is_known = standings.is_running & (sums["cost_count"] >= LEAST_TASKS)
    dearest = counts.first_of_each_type(np.where(is_known, sums["cost"], -np.inf))[counts.task_type]
    cost, quality, priced = mean_of(sums, "cost"), mean_of(sums, "quality"), np.maximum(sums["cost_count"], 1)
    error = np.sqrt(standings.variance + standings.variance[dearest])
    shortfall = standings.rate[dearest] - standings.rate + Z * error
    cost_doubt = np.exp(Z * np.sqrt(1 / priced + 1 / priced[dearest]))
    is_bargain = (
        is_known
        & standings.is_near_top  # The dearest may itself be poor, and then matching it is no merit.
        & (shortfall < EQUAL_WITHIN)
        & ~(quality < quality[dearest] - EQUAL_WITHIN)
        & (cost * np.maximum(cost_doubt, 1 / (1 - LEAST_SAVING)) < cost[dearest])
    )
    saving = (cost[dearest] - cost) * standings.tasks[dearest]
    best = counts.first_of_each_type(np.where(is_bargain, saving, -np.inf))

    def record_of(pair: int) -> str:
        tasks = standings.tasks[pair]
        return f"{percent(standings.successes[pair] / tasks)} of {tasks:,.0f}"

    for pair in sorted(best[best >= 0], key=lambda pair: -saving[pair]):
        dear = dearest[pair]
        agent, task_type = counts.agents[counts.agent[pair]], counts.task_types[counts.task_type[pair]]
        yield Recommendation(
            "cheaper",
            f"Give {shortened(task_type)} to {shortened(agent)}, which does as well for "
            f"{percent(1 - cost[pair] / cost[dear])} less",
            f"It succeeded in {record_of(pair)} tasks at a cost of {amount(cost[pair])} each; "
            f"{shortened(counts.agents[counts.agent[dear]])} in {record_of(dear)} at {amount(cost[dear])}. "
            "A cost_weight makes the selector act on this.",
            agent,
            task_type,
        )


def short_of_data(routes: Iterable[Route]) -> Iterator[Recommendation]:
    for route in routes:
        if route.verdict == "too little data":
            leading = f"its leader has had {route.leader.tasks:,}" if route.leader else "no candidate had any"
            yield Recommendation(
                "short of data",
                f"Gather more outcomes for {shortened(route.task_type)}",
                f"Of its {counted(route.tasks, 'task')}, {leading}. "
                f"A verdict needs {LEAST_FOR_TYPE} in all, and {LEAST_FOR_LEADER} for the leader.",
                task_type=route.task_type,
            )
