"""From a selector to a `Report`."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from draftpick._base import checks
from draftpick._base.records import Health
from draftpick._core.engine import iso_time
from draftpick.errors import InvalidValue
from draftpick.limits import LATEST_TIME
from draftpick.report import advice, comparison
from draftpick.report.counts import Counts, figures, iso_day, recorded_and_judged, summed
from draftpick.report.declines import current_sums, find_declines
from draftpick.report.drawing import require_extra
from draftpick.report.lift import experiment_results
from draftpick.report.markdown import markdown
from draftpick.report.pooling import fit_each_strength, fit_prior
from draftpick.report.routes import Standings
from draftpick.report.rows import AgentHealth, Findings, Traffic
from draftpick.selector import Selector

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

    Example:
        >>> build(Selector()).to_markdown().splitlines()[0]
        '# Agent selection report'
    """
    if not isinstance(selector, Selector):
        raise InvalidValue(f"a report needs a Selector, not {checks.shown(selector)}")
    recorded, counts = recorded_and_judged(selector)
    pairs, days, health = recorded.pairs, recorded.days["day"], selector.view.health()
    experiments = experiment_results(selector, int(days.max(initial=0)) + 1 - advice.RECENT_DAYS)
    changes = selector.changes
    declines = find_declines(counts, changes)
    fits, current = fit_each_strength(counts), current_sums(counts, declines, changes)
    likeliest = max(fits, key=lambda fit: fit.evidence)
    standings = Standings(counts, current, fit_prior(counts, current, likeliest.strength))
    routes, standing_in = standings.routes(), advice.stand_ins(standings, recorded)
    obstacle = comparison.obstacle(counts)
    baseline = None if obstacle else comparison.estimate_baseline(counts, fits)

    agents = figures(summed(pairs, recorded.agent, len(recorded.agents)), recorded.agents, None)
    task_types = figures(
        summed(pairs, recorded.task_type, len(recorded.task_types)), None, recorded.task_types
    )
    return Report(
        generated_at=iso_time(selector.view.now()),
        first_day=iso_day(days.min()) if len(days) else None,
        last_day=iso_day(days.max()) if len(days) else None,
        overall=figures(summed(pairs, np.zeros(len(pairs), np.int64), 1), None, None)[0],
        baseline=baseline,
        no_baseline_because=obstacle,
        targets=comparison.targets(baseline, experiments),
        experiments=experiments,
        recommendations=[
            *advice.from_health(health),
            *advice.from_declines(standings, declines),
            *advice.unanswered(recorded),
            *advice.from_experiments(experiments),
            *advice.costly_exploration(standings, experiments, standing_in),
            *advice.cheaper_equals(standings),
            *advice.to_retire(standings, declines, standing_in),
            *advice.short_of_data(routes),
        ],
        routing=routes,
        agents=sorted(agents, key=lambda row: (-row.attempts, -row.successes)),
        health=list(map(_agent_health, health)),
        removed_agents=recorded.agents[recorded.pool_size :],
        task_types=sorted(task_types, key=lambda row: -row.attempts),
        pairs=figures(
            pairs,
            [recorded.agents[agent] for agent in recorded.agent.tolist()],
            [recorded.task_types[task_type] for task_type in recorded.task_type.tolist()],
        ),
        traffic=_traffic(recorded),
    )


def _agent_health(row: Health) -> AgentHealth:
    since, next_try = (
        None if time is None else iso_time(min(time, LATEST_TIME)) for time in (row.since, row.next_try)
    )
    return AgentHealth(
        row.agent, row.state, row.reason, since, next_try, row.tasks_until_next_try, row.availability
    )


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
