"""A replay's learning curves."""

import os
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from draftpick._base.fs import replacing
from draftpick._base.text import counted
from draftpick.errors import InvalidValue
from draftpick.report.drawing import COLOURS, QUIET, house_style, label, require_extra
from draftpick.report.intervals import Array

if TYPE_CHECKING:
    from draftpick.replay import Replay

FORMATS = (".png", ".svg", ".pdf")
STRETCHES = 10


def check_plot(path: str | os.PathLike[str]) -> None:
    """Raise the errors that can be known before a replay has taken its time."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InvalidValue(f"a plot's name must end in {', '.join(FORMATS)}, unlike {os.fspath(path)!r}")
    if not Path(path).parent.is_dir():
        raise InvalidValue(f"there is no folder {os.fspath(Path(path).parent)!r} for the plot")
    require_extra("A plot", "matplotlib")


def plot_replay(result: "Replay", path: str | os.PathLike[str]) -> None:
    """Draw each strategy's success rate, and its gain so far, against the tasks done.

    Args:
        result: What `replay` returned.
        path: The file to write or replace, ending in .png, .svg or .pdf.

    Raises:
        InvalidValue: The path has another ending, or its folder is missing.
        DraftpickError: The `report` extra is not installed.
    """
    check_plot(path)
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    with house_style():
        figure = Figure((11, 4.2), dpi=130)
        success, gain = figure.subplots(1, 2)
        looks = zip(cycle(COLOURS[:-1]), cycle("osD^v"))
        for strategy, (colour, marker) in zip(result.strategies, looks, strict=False):
            look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 5}
            success.plot(*_stretches(result.checkpoints, strategy.success_curve), **look)
            gain.plot(result.checkpoints, strategy.gain_curve, markevery=0.1, **look)
        for baseline, dashes in ((result.best_agent, "--"), (result.random_agent, ":")):
            success.axhline(baseline.success_rate, color=QUIET, linestyle=dashes, linewidth=1)
            gain.axhline(baseline.gain, color=QUIET, linestyle=dashes, linewidth=1)
        success.set_title("Success rate at the time")
        gain.set_title("Gain so far, in points over a random agent")
        for axes in (success, gain):
            axes.set(xlabel="Tasks", xlim=(0, None))
            axes.xaxis.set_major_formatter("{x:,.10g}")
            axes.grid()
        success.yaxis.set_major_formatter(PercentFormatter(1))
        names = [label(each.name) for each in result.strategies]
        names += ["best agent in hindsight", "a random agent"]
        blanks = ["-"] * len(names)
        legend = figure.legend(gain.get_lines(), blanks, loc="outside right center", frameon=False)
        # Set afterwards, because a legend drops a name that starts with an underscore.
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)
        figure.suptitle(
            f"{counted(result.agents, 'simulated agent' if result.simulated else 'agent')}, "
            f"{counted(result.task_types, 'task type')}; mean of {counted(result.runs, 'run')}"
        )
        with replacing(path) as temp_path:
            figure.savefig(temp_path, format=Path(path).suffix[1:].lower())


def _stretches(checkpoints: tuple[int, ...], rates: tuple[float, ...]) -> tuple[Array, Array]:
    """Return the middle and the rate of a few long stretches. Short ones would show mostly noise."""
    ends = np.array(checkpoints)
    lengths, stretch = np.diff(ends, prepend=0), np.arange(len(ends)) * min(STRETCHES, len(ends)) // len(ends)
    tasks = np.bincount(stretch, lengths)
    return tasks.cumsum() - tasks / 2, np.bincount(stretch, lengths * np.array(rates)) / tasks
