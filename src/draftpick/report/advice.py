"""Recommendations, the most pressing kind first. Each rule asks for more evidence than luck would give."""

from collections.abc import Iterable, Iterator

import numpy as np

from draftpick._base.health import DOWN, utc
from draftpick._base.records import Health
from draftpick._base.text import counted
from draftpick.reasons import PRICE_CAUSES, UNSCORED
from draftpick.report.comparison import LEAST_OUTCOMES
from draftpick.report.counts import Counts, mean_of, tasks_of
from draftpick.report.intervals import Z, ratio, wilson, z_for
from draftpick.report.recent import RECENT_DAYS
from draftpick.report.routes import EQUAL_WITHIN, LEAST_FOR_LEADER, LEAST_FOR_TYPE, Standings
from draftpick.report.rows import Aims, DaySpent, ExperimentResult, Recommendation, Route
from draftpick.report.words import amount, percent, points, shortened, span

Advice = Iterator[Recommendation]

LEAST_TASKS = 20
RETIRING_GAP = 0.10  # below what the leaders achieve on the same task types
LEAST_SAVING = 0.25
TOLERATED_UNANSWERED = 0.05
TOLERATED_ERRORS = 0.05  # of an agent's recent calls
TOLERATED_LOSS = 0.03  # of recent success, to agents known to be worse
TOLERATED_OVERRUN = 0.05  # of a budget


def from_health(health: list[Health]) -> Advice:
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


def from_spending(days: list[DaySpent], aims: Aims) -> Advice:
    tasks, cost = sum(day.tasks for day in days), sum(day.cost for day in days)
    budget = aims.settings.get("budget_per_task", np.inf)
    if tasks >= LEAST_OUTCOMES and cost > (1 + TOLERATED_OVERRUN) * budget * tasks:
        yield Recommendation(
            "budget",
            "If spending stays above budget_per_task, raise it or add a cheaper agent",
            f"The last {tasks:,} tasks cost {amount(cost / tasks)} each, against {amount(budget)}. "
            "A new selector overspends while it learns the prices, and then makes up for it.",
        )


def from_experiments(experiments: Iterable[ExperimentResult], aims: Aims) -> Advice:
    for experiment in (each for each in experiments if each.is_current):
        name, control = shortened(experiment.name), shortened(experiment.control)
        for lift in experiment.lifts:
            variant = shortened(lift.variant)
            if lift.success and lift.verdict in ("better", "worse"):
                winner, loser = (variant, control) if lift.verdict == "better" else (control, variant)
                prices = (lift.cost_change, PRICE_CAUSES), (lift.time_change, ["time_weight"])
                rises = [change.value for change, names in prices if change and aims.settings.keys() & names]
                is_trade = any(rise * lift.success.value > 0 for rise in rises)
                yield Recommendation(
                    "experiment",
                    f"Prefer {winner} to {loser}{' only if its success is worth the price' * is_trade}",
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


def from_changes(counts: Counts) -> Advice:
    falls = {change for pair, change in counts.changes.items() if change.fell and counts.is_candidate[pair]}
    for agent, time, task_types, before, after in sorted(falls, key=lambda fall: -fall.time):
        only = task_types[0] if len(task_types) == 1 else None
        yield Recommendation(
            "worse",
            f"Find out why {shortened(agent)} got worse{f' at {shortened(only)}' if only else ''}",
            f"At {utc(time)} the selector detected a fall, from {percent(before)} to about {percent(after)}.",
            agent,
            only,
        )


def unanswered(counts: Counts) -> Advice:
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


def costly_exploration(ranks: Standings, aims: Aims, trials: list[ExperimentResult]) -> Advice:
    """Recommend `adaptive` to a strategy that spreads its tasks, unless there is a reason for that."""
    if aims.strategy not in ("uct", *UNSCORED) or ranks.is_paced or any(each.is_current for each in trials):
        return
    tasks, elsewhere = ranks.recent, ranks.recent * (ranks.is_rival & ~ranks.stands_in)
    # Taken together, many agents that are each tried too little to judge can still be clearly worse.
    sent, gaps = elsewhere.sum(), np.nan_to_num(ranks.gap) - np.sqrt(ranks.variance[ranks.leader])
    loss = (elsewhere @ gaps - Z * np.sqrt(sent) / 2) / max(tasks.sum(), 1)
    if sent >= LEAST_OUTCOMES and loss >= TOLERATED_LOSS:
        yield Recommendation(
            "exploration",
            f"Try the adaptive strategy{', or a lower exploration_constant' * (aims.strategy == 'uct')}",
            f"In the last {RECENT_DAYS} days, {aims.strategy} sent {percent(sent / tasks.sum())} of tasks to "
            f"others than their type's leader, which cost {100 * loss:.0f} points or more.",
        )


def to_retire(ranks: Standings, later: Counts) -> Advice:
    """Recommend retiring agents that are weak everywhere, and have no other use."""
    counts, running, sure = ranks.counts, ranks.is_running, ranks.rate - np.sqrt(ranks.variance)
    bar, cost = sure[ranks.leader], mean_of(counts.pairs, "cost")
    tasks, won = counts.by_agent(ranks.tasks * running), counts.by_agent(ranks.successes * running)
    expected = ratio(counts.by_agent(ranks.tasks * running * bar), tasks, 0.0)
    # The best for its price is always kept, as the program that picks may have a budget unknown here.
    order, best = np.lexsort((cost, counts.task_type)), np.zeros(len(cost))
    best[order] = np.maximum.accumulate((counts.task_type + sure * running)[order]) - counts.task_type
    is_bargain = (cost < (1 - LEAST_SAVING) * cost[ranks.leader]) & (ranks.rate > best - EQUAL_WITHIN)
    is_useful = (ranks.gap < EQUAL_WITHIN) | is_bargain | (not ranks.can_compare)
    is_useful |= (ranks.tasks >= LEAST_FOR_LEADER) & (ranks.successes >= bar * ranks.tasks)
    busiest = counts.first_of_each_type(np.where(ranks.stands_in, ranks.tasks, -np.inf))
    is_useful |= ranks.stands_in & np.isin(np.arange(len(cost)), [ranks.seconds, busiest])
    is_useful[list(counts.changes)] = True  # One that got worse is for mending first.
    _, at_best = wilson(won, tasks, z_for(int((tasks >= LEAST_TASKS).sum())))
    is_weak = (at_best < expected - RETIRING_GAP) & (counts.by_agent(running & is_useful) == 0)
    rescuers = {later.agents[agent] for agent in later.agent[later.pairs["successes"] > 0]}
    for agent in sorted(np.flatnonzero(is_weak & (tasks >= LEAST_TASKS)), key=lambda agent: -tasks[agent]):
        if (name := counts.agents[agent]) not in rescuers:
            yield Recommendation(
                "retire",
                f"Retire {shortened(name)}",
                f"It succeeded in {percent(won[agent] / tasks[agent])} of {tasks[agent]:,.0f} tasks, where "
                f"the leaders should reach {percent(expected[agent])}. It is near the top in no task type.",
                name,
            )


def cheaper_equals(ranks: Standings, aims: Aims) -> Advice:
    """Recommend agents that do as well as the leader for less, unless the selector weighs cost already."""
    counts, leader, priced = ranks.counts, ranks.leader, ranks.counts.pairs["cost_count"].clip(1)
    cost, doubt = mean_of(counts.pairs, "cost"), np.exp(Z * np.sqrt(1 / priced + 1 / priced[leader]))
    is_equal = ranks.gap + Z * np.sqrt(ranks.variance + ranks.variance[leader]) < EQUAL_WITHIN
    is_cheaper = cost * np.maximum(doubt, 1 / (1 - LEAST_SAVING)) < cost[leader]
    best = counts.first_of_each_type(np.where(ranks.is_rival & is_equal & is_cheaper, -cost, -np.inf))
    for pair in () if aims.reads_tasks or aims.weighs_cost else best[best >= 0]:
        agent, task_type = counts.agents[counts.agent[pair]], counts.task_types[counts.task_type[pair]]
        yield Recommendation(
            "cheaper",
            f"Give {shortened(task_type)} to {shortened(agent)}, which does as well for less",
            f"It is within 5 points of {shortened(counts.agents[counts.agent[leader[pair]]])}, and costs "
            f"{amount(cost[pair])} against {amount(cost[leader[pair]])}. A budget would act on this.",
            agent,
            task_type,
        )


def short_of_data(routes: Iterable[Route]) -> Advice:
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
