"""What a report says, in order, for Markdown and HTML alike. All text here is plain; they escape it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from draftpick._base.health import DOWN
from draftpick._base.text import counted
from draftpick.reasons import UNSCORED
from draftpick.report.comparison import LEAST_OUTCOMES, measured_against
from draftpick.report.rows import (
    Contender,
    Estimate,
    ExperimentResult,
    Figures,
    Findings,
    SameMix,
    SingleAgent,
)
from draftpick.report.words import UNKNOWN, amount, change, percent, points, shortened, span

Row = TypeVar("Row")
Show = Callable[[float], str]

MOST_AGENTS = 100
MOST_TYPES = 30
MOST_AGENTS_OF_TYPE = 15
MOST_EXPERIMENTS = 5
MOST_OF_A_KIND = 2
MOST_MENTIONED = 5

HOW_TO_START = (
    'draftpick select "Audit the auth flow"     # prints an agent, and the id of the pick',
    "draftpick record PICK_ID --success         # once the task has ended",
    "draftpick import outcomes.csv              # or bring the history that you have",
)
_GOOD_VERDICTS = ("met", "better", "clear", "rose")
_BAD_VERDICTS = ("missed", "worse", "uneven split", "fell", *DOWN)


class Cell(NamedTuple):
    text: str
    aside: str = ""  # said more quietly, in brackets
    tone: str | None = None  # a verdict's: good, bad or open
    bar: Estimate | None = None


class Table(NamedTuple):
    headers: Sequence[str]
    align: str  # a < or > for each column
    rows: list[list[Cell]]
    title: str = ""
    left_out: int = 0


class Section(NamedTuple):
    title: str
    lead: str = ""
    tables: Sequence[Table] = ()
    note: str = ""


def headline(report: Findings) -> tuple[str, str]:
    """Say what the routing saved; or else whether it helps, by a measurement unless that is too rough."""
    if report.first_day is None:
        return "No outcomes yet", "Pick an agent for a task, record how it went, and come back."
    best = report.single_agents[0] if report.single_agents else None
    caveats = _caveats(report, best) if best else ""
    if best and not report.is_routed:
        return (
            f"The best single agent so far is {shortened(best.agent)}",
            f"It would have solved about {percent(best.success_rate.value)} of these tasks "
            f"(95% interval: {span(best.success_rate)}).{caveats} Under {LEAST_OUTCOMES} of the outcomes are "
            "from picks; to see what routing would save, run draftpick replay.",
        )
    if best and (saving := _saving(best)):
        gain, (money, interval) = best.gain.value, saving
        return (
            f"Against always using {shortened(best.agent)}, the routing {money} "
            f"and {'gained' if gain > 0 else 'gave up'} about {100 * abs(gain):.1f} points",
            f"The 95% intervals are {interval} saved, and {span(best.gain, points)} "
            f"points of success.{caveats}",
        )
    baseline = report.baseline
    for control in ("round-robin", "random"):
        lift = measured_against(report.experiments, control)
        if lift and lift.success and (lift.verdict != "no clear difference" or baseline is None):
            return (
                _answer(lift.success, control, ""),
                f"An experiment measured the success rate of {shortened(lift.variant)} against {control}. "
                f"The 95% interval is {span(lift.success, points)} points.",
            )
    if baseline is None:
        why = (report.no_baseline_because or "").capitalize()
        return "The outcomes can't say whether the routing helps", f"{why}."
    return _answer(baseline.gain, "round-robin", "an estimated "), (
        f"Outages aside, {percent(baseline.achieved)} of tasks succeeded, where round-robin would reach "
        f"about {percent(baseline.success_rate.value)} (95% interval: {span(baseline.success_rate)}). "
        "An experiment that gives round-robin a tenth of the tasks can measure it."
    )


def _saving(row: SingleAgent) -> tuple[str, str] | None:
    """Return what was saved and its interval: as a share, or against a free agent as an amount."""
    if (saved := row.saved_share or row.saved) is None:
        return None
    show = percent if row.saved_share else amount
    size = show(abs(saved.value))
    return f"saved {size} of the cost" if saved.value >= 0 else f"cost {size} more", span(saved, show)


def _caveats(report: Findings, best: SingleAgent) -> str:
    words = f" The evidence on {shortened(best.agent)} is thin." * best.is_thin
    for rival in report.single_agents[1:]:
        words += f" The best may also be {shortened(rival.agent)}"
        saving = _saving(rival) if report.is_routed else None
        words += f", against which the routing {saving[0]}." if saving else "."
    unpriced = [row.agent or "" for row in report.agents if row.successes and row.mean_cost is None]
    if report.is_routed and report.spent and unpriced:
        others = f" and {len(unpriced) - 1:,} more" * (len(unpriced) > 1)
        words += f" No cost is known for {shortened(unpriced[0])}{others}, so the mean cost stands in."
    return words


def scope(report: Findings) -> str:
    if report.first_day is None:
        return f"As of {report.generated_at[:10]}"
    agents = counted(sum(1 for row in report.agents if row.attempts or row.unanswered or row.errors), "agent")
    outcomes = counted(report.overall.attempts, "first attempt" if report.escalation else "outcome")
    period = _period(report.first_day, report.last_day)
    return f"{outcomes} from {agents} in {counted(len(report.task_types), 'task type')}, {period} (UTC)"


def aims(report: Findings) -> str:
    """Say what the advice and the comparisons take for granted."""
    settings = " and ".join(f"{name} {value:g}" for name, value in report.aims.settings.items())
    words = f"This goes by the strategy {shortened(report.aims.strategy)}, with {settings or 'no budget'}. "
    if not report.aims.has_picks:
        return f"{words}The latest outcomes were all imported or observed, so they show no routing of ours."
    if report.aims.strategy not in ("adaptive", "uct", "contextual", *UNSCORED):
        words += "If it gives some agents the harder tasks of a type, the comparisons underrate them. "
    return f"{words}If the program that picks has other settings, give the report the same configuration."


def steps(report: Findings) -> list[tuple[str, str]]:
    """Return the actions to show, each with its evidence."""
    shown = []
    for _, group in groupby(report.recommendations, lambda each: each.kind):
        found = list(group)
        shown += [(each.action, each.evidence) for each in found[:MOST_OF_A_KIND]]
        if rest := found[MOST_OF_A_KIND:]:
            names = [" in ".join(filter(None, (each.agent, each.task_type))) or each.action for each in rest]
            more = f", and {len(rest) - MOST_MENTIONED:,} more in the JSON" * (len(rest) > MOST_MENTIONED)
            likewise = ", ".join(map(shortened, names[:MOST_MENTIONED]))
            shown[-1] = shown[-1][0], f"{shown[-1][1]} Likewise: {likewise}{more}."
    return shown


def overview(report: Findings) -> list[Section]:
    """Return the sections that come before the pictures."""
    money = _single_agents(report), _spending(report), _escalation(report)
    return [*filter(None, money), _routing(report)]


def details(report: Findings) -> list[Section]:
    experiments = map(_experiment, report.experiments[:MOST_EXPERIMENTS])
    own = _agents(report), _outages(report), _changes(report), _targets(report)
    return [*own, *experiments, _task_types(report)]


def _single_agents(report: Findings) -> Section | None:
    gain = "The routing's gain" if report.is_routed else "These outcomes' gain"
    table = _table(report.single_agents, "<", {
        "Always using": lambda row: Cell(shortened(row.agent), "thin evidence" * row.is_thin),
        "Would have solved": lambda row: _estimate(row.success_rate),
        gain: lambda row: _estimate(row.gain, points, " points"),
        "Money saved": lambda row: _estimate(row.saved, amount),
        "Share saved": lambda row: _estimate(row.saved_share),
    })  # fmt: skip
    tasks = "the routed tasks" if report.is_routed else "tasks"
    lead = f"With all attempts, {percent(report.solved)} of {tasks} were solved, outages aside."
    note = "These are estimates with 95% intervals, for one attempt at each of the same tasks."
    return Section("Against the best single agent", lead, [table], note) if table.rows else None


def _spending(report: Findings) -> Section | None:
    tasks, cost = sum(day.tasks for day in report.spending), sum(day.cost for day in report.spending)
    each, cap, floor = map(report.aims.settings.get, ("budget_per_task", "daily_budget", "relative_success"))
    table = _table(report.spending, "<", {
        "Day (UTC)": lambda day: day.day,
        "Tasks": lambda day: f"{day.tasks:,}",
        "Spent": lambda day: amount(day.cost),
        "For a task": lambda day: amount(day.cost / day.tasks),
        f"Of budget_per_task, {amount(each)}": lambda day: each and percent(day.cost / day.tasks / each),
        f"Of daily_budget, {amount(cap)}": lambda day: cap and percent(day.cost / cap),
    })  # fmt: skip
    lead = f"The last {counted(tasks, 'task')} cost {amount(cost)}, or {amount(cost / max(tasks, 1))} each."
    if floor and report.single_agents and (rate := report.single_agents[0].success_rate.value):
        kept = percent((report.solved or 0) / rate)
        lead += f" Success is about {kept} of the best single agent's, for a floor of {percent(floor)}."
    return Section("Spending", lead, [table], "Imported and observed costs are left out.") if tasks else None


def _escalation(report: Findings) -> Section | None:
    if not (found := report.escalation):
        return None
    lead = f"Later attempts rescued {found.rescued:,} of {counted(found.failed, 'failed task')}."
    if found.cost and report.spent:
        lead += f" They cost {amount(found.cost)}: {percent(found.cost / report.spent)} of all spending"
        lead += f", or {amount(found.cost / found.rescued)} for each rescue." if found.rescued else "."
    note = "Each agent got different hard tasks, so these rates don't compare. The rest is of first attempts."
    return Section("Escalation", lead, [_figures_table(report, found.agents, MOST_AGENTS_OF_TYPE)], note)


def _routing(report: Findings) -> Section:
    table = _table(report.routing, "<><<<", most=MOST_TYPES, columns={
        "Task type": lambda row: shortened(row.task_type),
        "Tasks": lambda row: f"{row.tasks:,}",
        "Verdict": lambda row: _verdict(row.verdict, f"{row.untried:,} untried" * bool(row.untried)),
        "Leader": lambda row: row.leader and _contender(row.leader),
        "Runner-up": lambda row: row.runner_up and _contender(row.runner_up),
    })  # fmt: skip
    note = (
        "The leader is the agent that the selector rates highest now, with any weight on quality, time and "
        "cost. It is clear when every other that was tried is behind it with 95% confidence. Under a budget, "
        "where the price of money moves, it must also have had three quarters of the last week's tasks."
    )
    return Section("Who leads each task type", "", [table], note)


def _agents(report: Findings) -> Section:
    note = (
        "Agents get different tasks, so compare them on the same mix: what each would have done with all of "
        "them, outages aside. Time and cost are for that mix too. Thin evidence is under 10 outcomes in task "
        "types that make up over a fifth of it."
    )
    table = _figures_table(report, report.agents, MOST_AGENTS, on_mix=bool(report.same_mix))
    return Section("Agents", "", [table], note if report.same_mix else "Each got different tasks.")


def _outages(report: Findings) -> Section:
    lost = {row.agent: row.in_outages for row in report.agents}
    rows = [row for row in report.health if row.state != "healthy" or lost.get(row.agent)]
    table = _table(sorted(rows, key=lambda row: row.state not in DOWN), "<<", {
        "Agent": lambda row: shortened(row.agent),
        "State": lambda row: _verdict(row.state, shortened(row.reason or "")),
        "Since (UTC)": lambda row: row.since and row.since[:16].replace("T", " "),
        "Next try (UTC)": lambda row: row.next_try and row.next_try[:16].replace("T", " "),
        "Recent calls answered": lambda row: percent(row.availability),
        "Tasks lost in outages": lambda row: f"{lost.get(row.agent, 0):,}",
    })  # fmt: skip
    healthy = sum(row.state == "healthy" for row in report.health)
    lead = f"Healthy now: {healthy:,} of {counted(len(report.health), 'agent')}."
    return Section("Outages", lead, [table] if rows else [])


def _changes(report: Findings) -> Section:
    table = _table(report.changes, "<<<", {
        "Agent": lambda row: shortened(row.agent),
        "Task types": lambda row: shortened(", ".join(row.task_types)),
        "Success": lambda row: _verdict("fell" if row.after < row.before else "rose"),
        "From": lambda row: percent(row.before),
        "To about": lambda row: percent(row.after),
        "Detected (UTC)": lambda row: row.time[:16].replace("T", " "),
    })  # fmt: skip
    lead = f"The selector has detected {len(report.changes) or 'none'}, outages aside."
    lead += " It isn't watching: set drift_detection to have it watch." * (not report.aims.detects_drift)
    return Section("Changes in skill", lead, [table] if table.rows else [])


def _targets(report: Findings) -> Section:
    units = {"relative": (change, ""), "absolute": (points, " points")}
    table = _table(report.targets, "<>><<", {
        "Target": lambda row: row.name,
        "Goal": lambda row: _estimate(Estimate(row.goal, 0, 0), *units[row.unit]).text,
        "Result (95% interval)": lambda row: _estimate(row.result, *units[row.unit]),
        "Basis": lambda row: row.basis,
        "Status": lambda row: _verdict(row.status),
    })  # fmt: skip
    note = (
        "Rework is the share of tasks that fail at the first attempt. "
        f"An estimate sets {'the picks' if report.is_routed else 'all outcomes, imported ones too,'} "
        "against an even split of the same tasks."
    )
    lead = f"There is no estimate: {report.no_baseline_because}." if report.no_baseline_because else ""
    if report.aims.weighs_cost:
        lead = f"These targets take no account of cost, so they don't apply to routing that does. {lead}"
    return Section("Against the targets", lead.strip(), [table], note)


def _task_types(report: Findings) -> Section:
    pairs: dict[str | None, list[Figures]] = defaultdict(list)
    for pair in report.pairs:
        pairs[pair.task_type].append(pair)
    tables = []
    for kind in report.task_types[:MOST_TYPES]:
        title = f"{shortened(kind.task_type or '')}: {counted(kind.attempts, 'outcome')}"
        if kind.success_rate:
            title += f", {percent(kind.success_rate.value)} success"
        rows = sorted(pairs[kind.task_type], key=lambda row: (-row.attempts, -row.successes))
        tables.append(_figures_table(report, rows, MOST_AGENTS_OF_TYPE)._replace(title=title))
    rest = len(report.task_types) - len(tables)
    note = f"The JSON report has {counted(rest, 'more task type')}." if rest else ""
    return Section("Agents in each task type", tables=tables, note=note)


def _answer(gain: Estimate, control: str, hedge: str) -> str:
    if gain.low <= 0 <= gain.high:
        return f"The routing shows no clear gain over {control}"
    verb = "beats" if gain.low > 0 else "trails"
    return f"The routing {verb} {control} by {hedge}{100 * abs(gain.value):.1f} points"


def _period(first: str, last: str | None) -> str:
    return f"on {first}" if first == last else f"{first} to {last}"


def _verdict(word: str, aside: str = "") -> Cell:
    return Cell(word, aside, "good" if word in _GOOD_VERDICTS else "bad" if word in _BAD_VERDICTS else "open")


def _estimate(found: Estimate | None, show: Show = percent, unit: str = "", bar: bool = False) -> Cell:
    if found is None:
        return Cell(UNKNOWN)
    return Cell(show(found.value) + unit, span(found, show), bar=found if bar else None)


def _contender(row: Contender) -> Cell:
    cost = "" if row.mean_cost is None else f", at {amount(row.mean_cost)}"
    return Cell(shortened(row.agent), f"{percent(row.success_rate.value)} of {row.tasks:,}{cost}")


def _table(
    rows: Sequence[Row], align: str, columns: dict[str, Callable[[Row], object]], most: int = MOST_AGENTS
) -> Table:
    """Make a table of the columns in which something is known. Past `align`, they are aligned right."""
    kept = {}
    for (name, show), side in zip(columns.items(), align.ljust(len(columns), ">"), strict=True):
        cells = [
            each if isinstance(each, Cell) else Cell(str(each or UNKNOWN)) for each in map(show, rows[:most])
        ]
        if set(cells) != {Cell(UNKNOWN)}:
            kept[name, side] = cells
    shown = [list(row) for row in zip(*kept.values(), strict=True)]
    return Table([name for name, _ in kept], "".join(side for _, side in kept), shown, "", len(rows[most:]))


def _experiment(experiment: ExperimentResult) -> Section:
    lifts = {lift.variant: lift for lift in experiment.lifts}
    table = _table(sorted(experiment.variants, key=lambda row: row.name not in lifts), "<>>>>>><", {
        "Variant": lambda row: Cell(shortened(row.name), row.strategy * (row.strategy != row.name)),
        "Weight": lambda row: percent(row.weight),
        "Picks": lambda row: Cell(f"{row.picks:,}", f"{row.unanswered:,} unanswered" * bool(row.unanswered)),
        "Success": lambda row: row.picks and percent(row.successes / row.picks),
        "Lift": lambda row: row.name in lifts and _estimate(lifts[row.name].success, points, " points"),
        "Time": lambda row: row.name in lifts and _estimate(lifts[row.name].time_change, change),
        "Cost": lambda row: row.name in lifts and _estimate(lifts[row.name].cost_change, change),
        "Verdict": lambda row: _verdict(lifts[row.name].verdict) if row.name in lifts else "control",
    })  # fmt: skip
    period = _period(experiment.first_day, experiment.last_day)
    notes = [
        "These 95% intervals hold however often you look. The variants learn from each other's outcomes."
    ]
    if experiment.splits > 1:
        notes.append("The weights changed, so the lift compares like periods and need not match the totals.")
    if in_flight := sum(variant.in_flight for variant in experiment.variants):
        notes.append(f"The lift allows for any ending of the {counted(in_flight, 'pick')} in flight.")
    if any(lift.verdict == "too few keys" for lift in experiment.lifts):
        notes.append("Most of a variant's tasks share a few keys, whose luck would pass for its own.")
    lead = f"Measured against {shortened(experiment.control)}, {period}."
    return Section(f"Experiment: {shortened(experiment.name)}", lead, [table], " ".join(notes))


def _figures_table(report: Findings, rows: list[Figures], most: int, on_mix: bool = False) -> Table:
    mixes, removed = report.same_mix if on_mix else {}, set(report.removed_agents)

    def name(agent: str) -> Cell:
        is_thin = agent in mixes and mixes[agent].is_thin
        return Cell(shortened(agent), "removed" if agent in removed else "thin evidence" * is_thin)

    def like(row: Figures) -> Figures | SameMix:
        return mixes.get(row.agent or "", row)

    return _table(rows, "<", most=most, columns={
        "Agent": lambda row: name(row.agent or ""),
        "Attempts": lambda row: f"{row.attempts:,}",
        "On its own tasks": lambda row: on_mix and _estimate(row.success_rate),
        f"Success{' on the same mix' * on_mix}": lambda row: _estimate(like(row).success_rate, bar=True),
        "Unanswered": lambda row: report.overall.unanswered and f"{row.unanswered:,}",
        "Errors": lambda row: report.overall.errors and f"{row.errors:,}",
        "Time": lambda row: amount(like(row).mean_duration, " s"),
        "Cost": lambda row: amount(like(row).mean_cost),
        "Quality": lambda row: not on_mix and row.mean_quality is not None and f"{row.mean_quality:.2f}",
    })  # fmt: skip
