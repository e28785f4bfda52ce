"""The answer that a report opens with: does the routing help?"""

from typing import NamedTuple

from draftpick.report.comparison import measured_against
from draftpick.report.rows import Estimate, Findings
from draftpick.report.words import percent, points, shortened, span


class Headline(NamedTuple):
    answer: str
    detail: str


def headline(report: Findings) -> Headline:
    """A measurement comes before an estimate, unless it is still too rough to say anything."""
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
    return Headline(
        _answer(baseline.gain, "round-robin", "an estimated "),
        f"{percent(baseline.achieved)} of tasks succeeded, where round-robin would have reached about "
        f"{percent(baseline.success_rate.value)} (95% interval: {span(baseline.success_rate)}). {advice}",
    )


def _answer(gain: Estimate, control: str, hedge: str) -> str:
    if gain.low <= 0 <= gain.high:
        return f"The routing shows no clear gain over {control}"
    verb = "beats" if gain.low > 0 else "trails"
    return f"The routing {verb} {control} by {hedge}{100 * abs(gain.value):.1f} points"
