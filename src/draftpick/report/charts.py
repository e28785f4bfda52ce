"""The page's pictures. Each names a few agents and folds the rest together, so any pool stays readable."""

import math
from base64 import b64encode
from datetime import date
from io import BytesIO
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from draftpick._base.text import counted
from draftpick.report.drawing import COLOURS, FAINT, INK, QUIET, house_style, label, spread
from draftpick.report.intervals import ratio
from draftpick.report.rows import Figures, Findings
from draftpick.report.words import amount, percent

WIDTH = 11.0  # inches
MOST_ROWS, MOST_COLUMNS = 20, 14
MOST_PERIODS = 45
THINNEST_BAND = 0.02
GREYS = ("#8792a0", "#b3bbc6", "#d9dee4")
MOST_POINTS, MOST_NAMED = 300, 9
ENOUGH = 10  # outcomes, for a rate to be drawn in colour


class Picture(NamedTuple):
    title: str
    caption: str
    source: str  # a data URL


def pictures(report: Findings) -> list[Picture]:
    if not report.overall.attempts:
        return []
    with house_style():
        return [picture for draw in (heat_map, traffic, trade_offs) if (picture := draw(report))]


def heat_map(report: Findings) -> Picture:
    busiest = [row.task_type for row in report.task_types[:MOST_COLUMNS]]
    columns = {task_type: place for place, task_type in enumerate([None, *busiest])}
    leaders = {
        route.task_type: route.leader.agent
        for route in report.routing
        if route.leader and route.task_type in columns and route.verdict != "too little data"
    }
    active = [row.agent for row in report.agents if row.attempts]
    wanted = set(list(dict.fromkeys(chain(leaders.values(), active)))[:MOST_ROWS])
    rows = {agent: place for place, agent in enumerate(agent for agent in active if agent in wanted)}
    names = list(map(label, rows))
    if len(active) > len(rows):
        names.append(counted(len(active) - len(rows), "other"))
    attempts, successes = np.zeros((2, len(rows) + 1, len(columns)))
    for each in chain(report.agents, report.pairs):
        if each.task_type in columns:
            cell = rows.get(each.agent, len(rows)), columns[each.task_type]
            attempts[cell] += each.attempts
            successes[cell] += each.successes
    attempts, rates = attempts[: len(names)], ratio(successes, attempts)[: len(names)]

    width = min(WIDTH, 3.8 + 1.2 * len(columns))
    headings = [label(name or "all types", 30) for name in columns]
    is_slanted = 0.08 * max(map(len, headings)) > (width - 3.5) / len(columns)
    figure = Figure((width, max(1.6, 0.3 * len(names) + (1.3 if is_slanted else 0.5))))
    axes = figure.subplots()
    floor = min(0.5, math.floor(10 * rates[attempts >= ENOUGH].min(initial=1)) / 10)
    mesh = axes.pcolormesh(
        np.where(attempts >= ENOUGH, rates, np.nan),
        cmap=colormaps["Blues"], vmin=floor, vmax=1, edgecolors="white", linewidth=1.5,
    )  # fmt: skip
    for row, column in np.argwhere(attempts > 0).tolist():
        rate, count = rates[row, column], attempts[row, column]
        if count >= ENOUGH:
            text, size, colour = percent(rate), 9.0, "white" if rate - floor > 0.6 * (1 - floor) else INK
        else:
            text, size, colour = f"{rate * count:.0f}/{count:.0f}", 7.5, QUIET
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=size, color=colour)
    for task_type, agent in leaders.items():
        if agent in rows:
            corner = (columns[task_type] + 0.03, rows[agent] + 0.06)
            axes.add_patch(Rectangle(corner, 0.94, 0.88, fill=False, edgecolor=COLOURS[1], linewidth=2.2))
    axes.axvline(1, color="white", linewidth=7)
    axes.xaxis.tick_top()
    axes.set_xticks(np.arange(len(columns)) + 0.5, headings)
    if is_slanted:
        for heading in axes.get_xticklabels():
            heading.set(rotation=35, horizontalalignment="left", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(mesh, format=PercentFormatter(1, 0), fraction=0.02, pad=0.02).outline.set_visible(False)

    caption = (
        "Darker is better, and each task type's leader is framed. "
        f"With under {ENOUGH} outcomes, a cell shows successes/attempts and no colour."
    )
    if len(report.task_types) > len(busiest):
        caption += f" These are the {len(busiest)} busiest of {len(report.task_types):,} task types."
    return _picture("Success by agent and task type", caption, figure)


def traffic(report: Findings) -> Picture:
    bands, names, colours = _bands(report)
    first, last = (date.fromisoformat(report.traffic[end].day).toordinal() for end in (0, -1))
    step = math.ceil((last - first + 1) / MOST_PERIODS)
    periods = (last - first) // step + 1
    attempts, successes = np.zeros((len(names), periods)), np.zeros(periods)
    for row in report.traffic:
        period = (date.fromisoformat(row.day).toordinal() - first) // step
        attempts[bands[row.agent], period] += row.attempts
        successes[period] += row.successes
    totals = attempts.sum(0)
    shares = attempts / np.maximum(totals, 1)
    tops = shares.cumsum(0)

    figure = Figure((WIDTH, 4.2))
    above, axes = figure.subplots(2, sharex=True, height_ratios=(1, 3))
    above.plot(ratio(successes, totals), color=INK, marker="o", markersize=3, clip_on=False)
    lowest, highest = above.get_ylim()  # with room, so that noise doesn't look like a trend
    above.set(ylabel="Success", ylim=(max(0, lowest - 0.05), min(1, highest + 0.05)))
    above.yaxis.set_major_formatter(PercentFormatter(1, 0))
    above.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    above.grid(axis="y")
    shown = np.flatnonzero(attempts.any(1)).tolist()
    middles = tops[:, -1] - shares[:, -1] / 2
    heights = spread([max(middles[band], 0.03) for band in shown], 0.075, 0.97)
    for band, height in zip(shown, heights, strict=True):
        colour, bottoms = colours[band], tops[band] - shares[band]
        axes.bar(range(periods), shares[band], 0.92, bottoms, color=colour, edgecolor="white", linewidth=0.7)
        axes.annotate(
            f"{names[band]}: {percent(shares[band, -1])}", (periods - 0.54, middles[band]), (1.03, height),
            textcoords="axes fraction", va="center", annotation_clip=False,
            arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 2, "relpos": (0, 0.5), "shrinkB": 0},
        )  # fmt: skip
    ticks = range(0, periods, math.ceil(periods / 8))
    axes.set_xticks(ticks, [date.fromordinal(first + step * tick).isoformat() for tick in ticks])
    axes.set(xlim=(-0.5, periods - 0.5), ylim=(0, 1), ylabel="Share of outcomes")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    length = "a day" if step == 1 else f"{step} days"
    caption = (
        f"Each bar is {length}. The names run in the order of the bands, with their shares of the last bar."
    )
    return _picture("Traffic share over time", caption, figure)


def _bands(report: Findings) -> tuple[dict[str | None, int], list[str], list[str]]:
    """Return each agent's band, and each band's name and colour. Those too thin to see go in grey tiers."""
    active = [row for row in report.agents if row.attempts]
    named = sum(row.attempts >= THINNEST_BAND * report.overall.attempts for row in active[: len(COLOURS)])
    bands = {row.agent: place for place, row in enumerate(active[:named])}
    names, colours = [label(agent) for agent in bands], [*COLOURS[:named], *GREYS]
    rest = active[named:]
    cuts = [0, *(len(rest) * share // 10 for share in (1, 5) if len(rest) >= 30), len(rest)]
    for start, end in pairwise(cuts):
        bands.update((row.agent, len(names)) for row in rest[start:end])
        if end == len(rest):
            names.append(counted(end - start, "other"))
        else:
            names.append(f"the {'next ' if start or named else ''}{end - start:,} busiest")
    return bands, names, colours


def trade_offs(report: Findings) -> Picture | None:
    least = ENOUGH if report.agents[0].attempts >= ENOUGH else 1
    agents = [row for row in report.agents if row.attempts >= least]
    costs = [(row.mean_cost, row) for row in agents if row.mean_cost is not None]
    times = [(row.mean_duration, row) for row in agents if row.mean_duration is not None]
    panels = {axis: points[:MOST_POINTS] for axis, points in (("cost", costs), ("time", times)) if points}
    if not panels:
        return None
    figure = Figure((WIDTH, 3.3 * len(panels)))
    for place, (axis, points) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(len(panels), 1, place)
        _scatter(axes, points, "" if axis == "cost" else " s")
        axes.set_xlabel("Mean cost of a task" if axis == "cost" else "Mean time for a task, in seconds")
    caption = (
        "Up and to the left is better. Blue marks the best trade-offs: no cheaper or faster agent is "
        "surer to succeed. A line is a 95% interval."
    )
    if (drawn := max(map(len, panels.values()))) < len(report.agents):
        caption += (
            f" Shown: the {drawn:,} busiest agents with a figure and {counted(least, 'outcome')} or more."
        )
    return _picture(f"Success against {' and '.join(panels)}", caption, figure)


def _scatter(axes: Axes, points: list[tuple[float, Figures]], unit: str) -> None:
    """Plot success against cost or time, and name a few of the `points`, which come busiest first."""
    x = np.array([value for value, _ in points])
    y, low, high = np.array([(r.value, r.low, r.high) for _, row in points if (r := row.success_rate)]).T
    order = np.lexsort((-low, x))
    is_best = np.zeros(len(x), bool)
    is_best[order] = np.diff(np.maximum.accumulate(low[order]), prepend=-1) > 0
    axes.scatter(x, y, 24, color=np.where(is_best, COLOURS[0], GREYS[1]), alpha=0.8, linewidths=0)
    if x.min() > 0 and x.max() > 20 * x.min():
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if x.max() < 1e4 * x.min() else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: amount(value)))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(color=FAINT)
    axes.set_ylabel("Success")

    # Numbers on the marks and names beside the plot, since names on crowded marks would collide.
    best = np.flatnonzero(is_best).tolist()
    named = list(dict.fromkeys([*range(min(2, len(x))), *best, *range(len(x))]))[:MOST_NAMED]
    named.sort(key=lambda point: -y[point])
    axes.vlines(x[named], low[named], high[named], color=QUIET, linewidth=0.8)
    axes.set_ylim(max(-0.04, axes.get_ylim()[0]), min(1.04, axes.get_ylim()[1]))
    for number, point in enumerate(named, 1):
        fill, ink = (COLOURS[0], "white") if is_best[point] else ("white", INK)
        badge = {"boxstyle": "circle,pad=0.18", "facecolor": fill, "edgecolor": QUIET, "linewidth": 0.6}
        height = 1.06 - number / 10
        look: dict[str, Any] = {"ha": "center", "va": "center", "color": ink, "size": 8, "bbox": badge}
        axes.text(x[point], y[point], str(number), **look)
        axes.text(1.04, height, str(number), transform=axes.transAxes, **look)
        entry = f"{label(points[point][1].agent, 30)}: {percent(y[point])}, {amount(x[point], unit)}"
        axes.text(1.065, height, entry, transform=axes.transAxes, va="center")


def _picture(title: str, caption: str, figure: Figure) -> Picture:
    drawn = BytesIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Picture(title, caption, f"data:image/svg+xml;base64,{b64encode(drawn.getvalue()).decode()}")
