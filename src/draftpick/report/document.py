"""What a report says, in order, for Markdown and HTML alike. All text here is plain; they escape it."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from itertools import groupby
from typing import NamedTuple

from draftpick._base.health import DOWN
from draftpick._base.text import counted
from draftpick.report.comparison import measured_against
from draftpick.report.rows import (
    AgentHealth,
    Contender,
    Estimate,
    ExperimentResult,
    Figures,
    Findings,
    Lift,
    Recommendation,
    Route,
    Target,
    VariantFigures,
)
from draftpick.report.words import UNKNOWN, amount, change, percent, points, shortened, span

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
_GOOD_VERDICTS = ("met", "better", "clear")
_BAD_VERDICTS = ("missed", "worse", "uneven split", *DOWN)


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


class Step(NamedTuple):
    action: str
    evidence: str
    more: str


class Headline(NamedTuple):
    answer: str
    detail: str


def headline(report: Findings) -> Headline:
    """Say whether the routing helps. A measurement comes before an estimate, unless it is too rough."""
    if report.first_day is None:
        return Headline("No outcomes yet", "Pick an agent for a task, record how it went, and come back.")
    baseline = report.baseline
    for control in ("round-robin", "random"):
        lift = measured_against(report.experiments, control)
        if lift and lift.success and (lift.verdict != "no clear difference" or baseline is None):
            return Headline(
                _answer(lift.success, control, ""),
                f"An experiment measured the success rate of {shortened(lift.variant)} against {control}. "
                f"The 95% interval is {span(lift.success, points)} points.",
            )
    if baseline is None:
        return Headline(
            "Too little data to say whether the routing helps",
            f"{(report.no_baseline_because or '').capitalize()}.",
        )
    advice = (
        "An experiment has not settled it yet."
        if any(experiment.is_current for experiment in report.experiments)
        else "To measure it, run an experiment that gives round-robin a tenth of the tasks."
    )
    aside = "Outages aside, " if report.overall.in_outages else ""
    return Headline(
        _answer(baseline.gain, "round-robin", "an estimated "),
        f"{aside}{percent(baseline.achieved)} of tasks succeeded, where round-robin would have reached about "
        f"{percent(baseline.success_rate.value)} (95% interval: {span(baseline.success_rate)}). {advice}",
    )


def scope(report: Findings) -> str:
    if report.first_day is None:
        return f"As of {report.generated_at[:10]}"
    agents = sum(1 for row in report.agents if row.attempts or row.unanswered or row.errors)
    return (
        f"{counted(report.overall.attempts, 'outcome')} from {counted(agents, 'agent')} in "
        f"{counted(len(report.task_types), 'task type')}, {_period(report.first_day, report.last_day)} (UTC)"
    )


def steps(report: Findings) -> list[Step]:
    shown = []
    for _, group in groupby(report.recommendations, lambda each: each.kind):
        found = list(group)
        shown += [Step(each.action, each.evidence, "") for each in found[:MOST_OF_A_KIND]]
        if rest := found[MOST_OF_A_KIND:]:
            shown[-1] = shown[-1]._replace(more=_likewise(rest))
    return shown


def targets(report: Findings) -> Section:
    rows = [_target_row(target) for target in report.targets]
    notes = ["Rework is the share of tasks that don't succeed at the first attempt."]
    if any(target.basis == "estimate" for target in report.targets):
        notes.append(
            "An estimate sets all recorded outcomes, imported ones too, against an even split of the same "
            "tasks, which is what random and round-robin both give. It allows for agents that were dropped "
            "after a bad start. Only an experiment measures the difference."
        )
    table = Table(["Target", "Goal", "Result (95% interval)", "Basis", "Status"], "<>><<", rows)
    return Section("Against the targets", tables=[table], note=" ".join(notes))


def experiments(report: Findings) -> list[Section]:
    return [_experiment(experiment) for experiment in report.experiments[:MOST_EXPERIMENTS]]


def routing(report: Findings) -> Section:
    headers = ["Task type", "Tasks", "Verdict", "Leader", "Success", "Runner-up", "Success"]
    rows = [_route_row(route) for route in report.routing[:MOST_TYPES]]
    return Section(
        "Best agent for each task type",
        tables=[Table(headers, "<><<><>", rows, left_out=len(report.routing) - len(rows))],
        note="A leader is clear when every other candidate that was tried is behind it with 95% confidence. "
        "Otherwise it is a best guess, which also draws on the agent's other task types. Unanswered picks "
        "count against an agent, but outages don't. One that got worse is judged on the days since.",
    )


def health(report: Findings) -> Section:
    troubled = [row for row in report.health if row.state != "healthy"]
    lead = f"Healthy now: {len(report.health) - len(troubled):,} of {counted(len(report.health), 'agent')}."
    if not troubled:
        return Section("Health", lead)
    troubled.sort(key=lambda row: row.state not in DOWN)
    rows = [_health_row(row) for row in troubled[:MOST_AGENTS]]
    headers = ["Agent", "State", "Reason", "Since (UTC)", "Next try (UTC)", "Availability"]
    return Section(
        "Health",
        lead,
        [Table(headers, "<<<<<>", rows, left_out=len(troubled) - len(rows))],
        "Availability is the share of recent calls that got an answer.",
    )


def agents(report: Findings) -> Section:
    removed = set(report.removed_agents)
    table = _figures_table(report, report.agents[:MOST_AGENTS], len(report.agents), removed)
    note = "The busiest first. Agents get different mixes of tasks, so compare them within a task type."
    if report.overall.in_outages:
        note += (
            " These success rates include the tasks that failed in outages."
            " The leaders and the recommendations leave them out."
        )
    return Section("Agents", tables=[table], note=note)


def task_types(report: Findings) -> Section:
    pairs: dict[str | None, list[Figures]] = defaultdict(list)
    for pair in report.pairs:
        pairs[pair.task_type].append(pair)
    tables, removed = [], set(report.removed_agents)
    for kind in report.task_types[:MOST_TYPES]:
        rows = pairs[kind.task_type]
        busiest = nlargest(MOST_AGENTS_OF_TYPE, rows, key=lambda row: (row.attempts, row.successes))
        title = f"{shortened(kind.task_type or '')}: {counted(kind.attempts, 'outcome')}"
        if kind.success_rate:
            title += f", {percent(kind.success_rate.value)} success"
        tables.append(_figures_table(report, busiest, len(rows), removed, title))
    rest = len(report.task_types) - len(tables)
    note = f"The JSON report has {counted(rest, 'more task type')}." if rest else ""
    return Section("Agents in each task type", tables=tables, note=note)


def _answer(gain: Estimate, control: str, hedge: str) -> str:
    if gain.low <= 0 <= gain.high:
        return f"The routing shows no clear gain over {control}"
    verb = "beats" if gain.low > 0 else "trails"
    return f"The routing {verb} {control} by {hedge}{100 * abs(gain.value):.1f} points"


def _likewise(rest: list[Recommendation]) -> str:
    subjects = [
        " in ".join(shortened(name) for name in (each.agent, each.task_type) if name) or each.action
        for each in rest[:MOST_MENTIONED]
    ]
    more = f", and {len(rest) - len(subjects):,} more in the JSON report" if len(rest) > len(subjects) else ""
    return f"Likewise: {', '.join(subjects)}{more}."


def _period(first: str, last: str | None) -> str:
    return f"on {first}" if first == last else f"{first} to {last}"


def _verdict(word: str) -> Cell:
    return Cell(word, tone="good" if word in _GOOD_VERDICTS else "bad" if word in _BAD_VERDICTS else "open")


def _lead(estimate: Estimate | None) -> Cell:
    return Cell(f"{points(estimate.value)} points", span(estimate, points)) if estimate else Cell(UNKNOWN)


def _relative(estimate: Estimate | None) -> Cell:
    return Cell(change(estimate.value), span(estimate, change)) if estimate else Cell(UNKNOWN)


def _target_row(target: Target) -> list[Cell]:
    is_relative = target.unit == "relative"
    return [
        Cell(target.name),
        Cell(change(target.goal) if is_relative else f"{100 * target.goal:+.0f} points"),
        _relative(target.result) if is_relative else _lead(target.result),
        Cell(target.basis or UNKNOWN),
        _verdict(target.status),
    ]


def _experiment(experiment: ExperimentResult) -> Section:
    lifts = {lift.variant: lift for lift in experiment.lifts}
    control_last = sorted(experiment.variants, key=lambda variant: variant.name not in lifts)
    rows = [_variant_row(variant, lifts.get(variant.name)) for variant in control_last]
    headers = ["Variant", "Weight", "Picks", "Success", "Lift", "Time", "Cost", "Verdict"]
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
    return Section(
        f"Experiment: {shortened(experiment.name)}",
        f"Measured against {shortened(experiment.control)}, {period}.",
        [Table(headers, "<>>>>>><", rows)],
        " ".join(notes),
    )


def _variant_row(variant: VariantFigures, lift: Lift | None) -> list[Cell]:
    strategy = "" if variant.strategy == variant.name else variant.strategy
    own = [
        Cell(shortened(variant.name), shortened(strategy)),
        Cell(percent(variant.weight)),
        Cell(f"{variant.picks:,}", f"{variant.unanswered:,} unanswered" if variant.unanswered else ""),
        Cell(percent(variant.successes / variant.picks if variant.picks else None)),
    ]
    if lift is None:
        return [*own, Cell(""), Cell(""), Cell(""), Cell("control")]
    changes = map(_relative, (lift.time_change, lift.cost_change))
    return [*own, _lead(lift.success), *changes, _verdict(lift.verdict)]


def _route_row(route: Route) -> list[Cell]:
    def cells(contender: Contender | None) -> list[Cell]:
        if contender is None:
            return [Cell(UNKNOWN), Cell("")]
        rate = Cell(percent(contender.success_rate.value), f"of {contender.tasks:,}")
        return [Cell(shortened(contender.agent)), rate]

    verdict = _verdict(route.verdict)._replace(aside=f"{route.untried:,} untried" if route.untried else "")
    contenders = [*cells(route.leader), *cells(route.runner_up)]
    return [Cell(shortened(route.task_type)), Cell(f"{route.tasks:,}"), verdict, *contenders]


def _health_row(row: AgentHealth) -> list[Cell]:
    since, next_try = (time[:16].replace("T", " ") if time else UNKNOWN for time in (row.since, row.next_try))
    tasks = row.tasks_until_next_try
    return [
        Cell(shortened(row.agent)),
        _verdict(row.state),
        Cell(shortened(row.reason or UNKNOWN)),
        Cell(since),
        Cell(next_try, f"or in {counted(tasks, 'task')}" if tasks else ""),
        Cell(percent(row.availability)),
    ]


def _figures_table(
    report: Findings, shown: list[Figures], of: int, removed: set[str], title: str = ""
) -> Table:
    """Make a table of agents' figures. A measure that was never recorded gets no column."""
    overall = report.overall
    columns = {
        "Agent": [
            Cell(shortened(row.agent or ""), "removed" if row.agent in removed else "") for row in shown
        ],
        "Attempts": [Cell(f"{row.attempts:,}") for row in shown],
        "Success (95% interval)": [
            Cell(percent(rate.value), span(rate), bar=rate) if (rate := row.success_rate) else Cell(UNKNOWN)
            for row in shown
        ],
    }
    if overall.unanswered:
        columns["Unanswered"] = [Cell(f"{row.unanswered:,}") for row in shown]
    if overall.errors:
        columns["Errors"] = [Cell(f"{row.errors:,}") for row in shown]
    if overall.in_outages:
        columns["In outages"] = [Cell(f"{row.in_outages:,}") for row in shown]
    if overall.mean_duration is not None:
        columns["Time"] = [Cell(amount(row.mean_duration, " s")) for row in shown]
    if overall.mean_quality is not None:
        columns["Quality"] = [
            Cell(UNKNOWN if row.mean_quality is None else f"{row.mean_quality:.2f}") for row in shown
        ]
    if overall.mean_cost is not None:
        columns["Cost"] = [Cell(amount(row.mean_cost)) for row in shown]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(list(columns), "<".ljust(len(columns), ">"), rows, title, of - len(shown))
