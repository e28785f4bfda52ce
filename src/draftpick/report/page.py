"""The report as one HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from draftpick._base.text import counted, plain
from draftpick.report import charts, document
from draftpick.report.rows import Findings
from draftpick.report.words import amount, percent


def page(report: Findings) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: plain(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.jinja").render(
        report=report,
        document=document,
        counted=counted,
        headline=document.headline(report),
        tiles=_tiles(report),
        pictures=charts.pictures(report),
    )


def _tiles(report: Findings) -> list[tuple[str, str]]:
    overall, tiles = report.overall, []
    if overall.success_rate:
        tiles.append((percent(overall.success_rate.value), "of outcomes were successes"))
    if overall.unanswered:
        picks = overall.attempts + overall.unanswered
        tiles.append((percent(overall.unanswered / picks), "of picks unanswered"))
    if overall.errors:
        tiles.append((f"{overall.errors:,}", "errors" if overall.errors > 1 else "error"))
    if overall.mean_duration is not None:
        tiles.append((amount(overall.mean_duration, " s"), "mean time"))
    if overall.mean_cost is not None:
        tiles.append((amount(overall.mean_cost), "mean cost"))
    clear = sum(route.verdict == "clear" for route in report.routing)
    return [*tiles, (f"{clear:,} of {len(report.routing):,}", "task types have a clear leader")]
