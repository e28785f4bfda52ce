"""A speed target: the ratio of two figures from the same run."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """`ours` against the best of `baselines`; each names a figure that a benchmark recorded.

    With `at_least` the ratio is a speed-up. With `at_most` it is our figure over the baseline's,
    or the figure itself, in `unit`, when there is no baseline.
    """

    work: str
    ours: str
    baselines: tuple[str, ...] = ()
    at_least: float | None = None
    at_most: float | None = None
    unit: str = ""

    def row(self, figures: Mapping[str, float]) -> str | None:
        """This target's line of the Markdown table, or None if its benchmarks were not run."""
        if any(name not in figures for name in (self.ours, *self.baselines)):
            return None
        ours = figures[self.ours]
        if not self.baselines:
            shown, ratio, unit = " | ", ours, f" {self.unit}"
        else:
            best = min(self.baselines, key=figures.__getitem__)
            shown, unit = f"{duration(ours)} | {best}: {duration(figures[best])}", "x"
            ratio = ours / figures[best] if self.at_least is None else figures[best] / ours
        measured = f"{ratio:,.0f}{unit}" if abs(ratio) >= 100 else f"{ratio:.3g}{unit}"
        if self.at_least is not None:
            goal, met = f"at least {self.at_least:,g}{unit}", ratio >= self.at_least
        elif self.at_most is not None:
            goal, met = f"at most {self.at_most:,g}{unit}", ratio <= self.at_most
        else:
            goal, met = "", True
        return f"| {self.work} | {shown} | {measured} | {goal}{'' if met else ' (**missed**)'} |"


def duration(seconds: float) -> str:
    for scale, unit in ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs")):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"
