"""From a selector to a `Report`."""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from draftpick._base import checks
from draftpick._base.records import Health
from draftpick._core.engine import iso_time
from draftpick.errors import InvalidValue
from draftpick.limits import EARLIEST_TIME, LATEST_TIME
from draftpick.report import advice, comparison, money
from draftpick.report.counts import Counts, agent_figures, figures, iso_day, read_counts, summed
from draftpick.report.drawing import require_extra
from draftpick.report.lift import experiment_results
from draftpick.report.markdown import markdown
from draftpick.report.mix import Mix
from draftpick.report.pooling import plausible_fits
from draftpick.report.recent import Recent
from draftpick.report.routed import routed
from draftpick.report.routes import Standings
from draftpick.report.rows import AgentHealth, Findings, SameMix, SkillChange, Traffic
from draftpick.selector import Selector
from draftpick.tables.history import history_table

_ROWS_AT_ONCE = 256


class Report(Findings, frozen=True):
    """What `build` found, and its three forms. Only JSON holds every row of a long table."""

    def __repr__(self) -> str:
        return f"<Report: {self.overall.attempts:,} outcomes, {len(self.agents):,} agents>"

    def to_dict(self) -> dict[str, Any]:
        """Return every field as plain dicts and lists. Rates are fractions, and durations are seconds."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def to_json(self) -> str:
        """Return `to_dict` as JSON, with a line for each field and for each row of a list."""
        return "".join(_json_parts(self))

    def to_markdown(self) -> str:
        """Return the report as Markdown, whose long tables show only the busiest rows."""
        return markdown(self)

    def to_html(self) -> str:
        """Return the report as one HTML page with charts, which loads nothing else.

        Raises:
            DraftpickError: The `report` extra is not installed.
        """
        require_extra("An HTML report", "jinja2", "matplotlib")
        from draftpick.report.page import page

        return page(self)


def build(selector: Selector) -> Report:
    """Report on how the agents do, whether the routing helps, and what to change.

    Args:
        selector: It is not changed. The report covers its retention window, without decay.

    Raises:
        InvalidValue: `selector` is not a `Selector`.
        StoreError: Its store's history can't be read.

    Example:
        >>> build(Selector()).to_markdown().splitlines()[0]
        '# Agent selection report'
    """
    if not isinstance(selector, Selector):
        raise InvalidValue(f"a report needs a Selector, not {checks.shown(selector)}")
    recorded, counts, later = read_counts(selector)
    pairs, days, health = recorded.pairs, recorded.days["day"], selector.view.health()
    history = history_table(selector.archive.view(), EARLIEST_TIME, math.inf, marks_tasks=True)
    recent = Recent(selector, int(days.max(initial=0)), history)
    own = routed(selector, history, (recorded, counts, later))
    own_first, own_skill, own_later = own or (recorded, counts, later)
    aims, spending = recent.aims(), recent.days_spent()
    experiments = experiment_results(selector, recent.first_day)
    standings = Standings(selector, counts, aims, _lately_out(recorded, recent.first_day))
    routes, obstacle = standings.routes(), comparison.obstacle(counts, aims)
    solved, spent = money.solved(own_first, own_later), money.spent(own_first, own_later)
    baseline, same_mix, single_agents = None, {}, []
    if solved is not None and not aims.reads_tasks:
        same_mix = Mix(counts, counts.pairs, fits := plausible_fits(counts)).rows()
        mix = Mix(counts, own_skill.pairs, fits)
        single_agents = money.single_agents(mix, solved, spent, recent.spread(counts, "cost"))
        if not obstacle:
            even = Mix(counts, own_skill.pairs, fits, evenly=True)
            baseline = comparison.estimate_baseline(even, recent.spread(counts, "duration"))
    types = recorded.task_types
    of_types = figures(summed(pairs, recorded.task_type, len(types)), repeat(None), types)
    return Report(
        generated_at=iso_time(selector.view.now()),
        first_day=iso_day(days.min()) if len(days) else None,
        last_day=iso_day(days.max()) if len(days) else None,
        overall=figures(summed(pairs, np.zeros(len(pairs), np.int64), 1), [None], [None])[0],
        aims=aims,
        is_routed=own is not None,
        solved=solved,
        spent=spent,
        single_agents=single_agents,
        spending=spending,
        escalation=money.escalation(own_first, own_later),
        baseline=baseline,
        no_baseline_because=obstacle,
        targets=comparison.targets(baseline, experiments, aims),
        experiments=experiments,
        recommendations=[
            *advice.from_health(health),
            *advice.from_changes(counts),
            *advice.from_spending(spending, aims),
            *advice.unanswered(recorded),
            *advice.from_experiments(experiments, aims),
            *advice.costly_exploration(standings, aims, experiments),
            *advice.cheaper_equals(standings, aims),
            *advice.to_retire(standings, later),
            *advice.short_of_data(routes),
        ],
        routing=routes,
        agents=agent_figures(recorded),
        same_mix=same_mix,
        health=list(map(_agent_health, health)),
        changes=[
            SkillChange(a, iso_time(t), [*types], *rates) for a, t, types, *rates in selector.changes[::-1]
        ],
        removed_agents=recorded.agents[recorded.pool_size :],
        task_types=sorted(of_types, key=lambda row: -row.attempts),
        pairs=figures(pairs, *recorded.names()),
        traffic=_traffic(recorded),
    )


def on_the_same_mix(selector: Selector) -> dict[str, SameMix]:
    """Return each agent's `same_mix` without a whole report; nothing where it would add nothing."""
    _, counts, _ = read_counts(selector)
    if min(len(counts.task_types), len(counts.agents)) < 2:
        return {}
    reads_tasks = Recent(selector, int(counts.days["day"].max()), selector.history()).aims().reads_tasks
    return {} if reads_tasks else Mix(counts, counts.pairs, plausible_fits(counts)).rows()


def _lately_out(counts: Counts, first_day: int) -> set[str]:
    days = counts.days
    troubles = (days["errors"] + days["excused"] + days["lost"]) * (days["day"] >= first_day)
    return {counts.agents[agent] for agent in np.flatnonzero(np.bincount(days["agent"], troubles) >= 3)}


def _agent_health(row: Health) -> AgentHealth:
    since, next_try = (time and iso_time(min(time, LATEST_TIME)) for time in (row.since, row.next_try))
    return AgentHealth(*row[:3], since or None, next_try or None, *row[5:])


def _json_parts(report: Report) -> Iterator[str]:
    # A few rows at a time, since each copy of a large report's whole text would take fresh memory.
    encoder = msgspec.json.Encoder()
    for place, (name, value) in enumerate(msgspec.structs.asdict(report).items()):
        yield f'{"," if place else "{"}\n  "{name}": '
        if value and isinstance(value, list):
            for start in range(0, len(value), _ROWS_AT_ONCE):
                yield ",\n    " if start else "[\n    "
                yield b",\n    ".join(map(encoder.encode, value[start : start + _ROWS_AT_ONCE])).decode()
            yield "\n  ]"
        else:
            yield encoder.encode(value).decode()
    yield "\n}\n"


def _traffic(counts: Counts) -> list[Traffic]:
    days, width = counts.days, max(len(counts.agents), 1)
    keys, groups = np.unique(days["day"].astype(np.int64) * width + days["agent"], return_inverse=True)
    sums = (np.bincount(groups, days[name]).astype(np.int64).tolist() for name in ("attempts", "successes"))
    dates = {day: iso_day(day) for day in np.unique(keys // width).tolist()}
    return [
        Traffic(dates[key // width], counts.agents[key % width], attempts, successes)
        for key, attempts, successes in zip(keys.tolist(), *sums, strict=True)
        if attempts
    ]
