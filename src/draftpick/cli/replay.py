"""`draftpick replay`: compare strategies on recorded outcomes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

import draftpick
from draftpick._base.text import counted
from draftpick.cli.frontier import print_frontier, say_what_escalation_assumes
from draftpick.cli.options import State, list_option, scoring_options, with_state
from draftpick.cli.output import figure, note, print_json, print_table, say
from draftpick.cli.transfer import read_file, reading_options
from draftpick.store import names_a_store


@click.command("replay")
@click.argument("source", metavar="[FILE|STORE]", required=False)
@click.option("--simulated", is_flag=True, help="Run the simulated scenario, whatever the store has.")
@click.option("--tasks", default=5_000, show_default=True, help="Tasks in each run.")
@click.option("--runs", default=20, show_default=True, help="Runs of each strategy, each from no history.")
@list_option("--strategies", help="What to compare.  [default: the built-in ones]")
@click.option("--in-flight", default=1, show_default=True, help="Picks that are open at a time.")
@click.option("--unanswered", default=0.0, metavar="SHARE", help="Results that are never reported, 0 to 1.")
@click.option("--escalate", is_flag=True, help="Offer a failed task to another agent.")
@click.option("--frontier", is_flag=True, help="Show success against cost, to choose a budget.")
@click.option(
    "--budgets",
    type=lambda text: [float(part) for part in text.split(",")],
    metavar="A,B",
    help="For --frontier.  [default: from the cheapest agent's cost to the best's]",
)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same result.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    help="Draw the learning curves, or the frontier: .png, .svg or .pdf.",
)
@scoring_options
@reading_options
@with_state
def command(
    state: State,
    source: str | None,
    simulated: bool,
    strategies: list[str] | None,
    escalate: bool,
    frontier: bool,
    budgets: list[float] | None,
    plot: str | None,
    **options: Any,
) -> None:
    """Compare strategies on recorded outcomes.

    Draws tasks from a FILE like those that `import` takes, or from a STORE's history, and shows each
    strategy only the results of the agents that it picks. With neither, it takes the usual store, or a
    simulated scenario if that has no history. No store is changed.
    """
    if simulated and source is not None:
        raise click.UsageError("--simulated takes no file or store")
    if budgets and not frontier:
        raise click.UsageError("--budgets goes with --frontier")
    if frontier and (given := set(state.settings) & set(draftpick.replay.budgets.MONEY_SETTINGS)):
        raise click.UsageError(
            f"--frontier sets the budget; give --budgets, not --{min(given).replace('_', '-')}"
        )
    if frontier and strategies and len(strategies) > 1:
        raise click.UsageError("--frontier takes one strategy")
    if plot is not None:
        from draftpick.report import curves

        curves.check_plot(plot)
    playing = {name: options.pop(name) for name in ("tasks", "runs", "in_flight", "unanswered", "seed")}
    outcomes: object = None
    if source is None and not simulated:
        # It makes no picks, and uct warns of no setting.
        with state.read(strategy="uct") as selector:
            outcomes = draftpick.replay.outcomes_of(selector) or None
    elif source is not None and names_a_store(source):
        outcomes = state.store = source
    elif source is not None:
        outcomes = read_file(source, **options)
    result: draftpick.replay.Replay | draftpick.replay.Frontier
    with _progress() as progress:
        playing |= {"config": state.config(), "progress": progress}
        if frontier:
            strategy = strategies[0] if strategies else "adaptive"
            result = draftpick.replay.frontier(outcomes, budgets=budgets, strategy=strategy, **playing)
        else:
            chosen = strategies or draftpick.replay.DEFAULT_STRATEGIES
            result = draftpick.replay.replay(outcomes, strategies=chosen, escalate=escalate, **playing)
    if state.as_json:
        print_json(result.to_dict())
    elif isinstance(result, draftpick.replay.Frontier):
        print_frontier(result)
    else:
        _print_result(result)
    if plot is None:
        if frontier and not state.as_json:
            note("To draw this, add --plot frontier.png")
    elif isinstance(result, draftpick.replay.Frontier):
        curves.plot_frontier(result, plot)
        note(f"Drew the frontier in {plot}")
    else:
        curves.plot_replay(result, plot)
        note(f"Drew the learning curves in {plot}")


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """Show progress: a bar on a terminal; elsewhere, a line for each quarter of the work."""
    if sys.stderr.isatty():
        with click.progressbar(length=100, label="Replaying", file=sys.stderr) as bar:
            yield lambda done, total: bar.update(100 * done // total - bar.pos)
        return
    quarters = 0

    def report(done: int, total: int) -> None:
        nonlocal quarters
        if 4 * done // total > quarters:
            quarters = 4 * done // total
            note(f"Replayed {done:,} of {total:,} tasks")

    yield report


def _print_result(result: "draftpick.replay.Replay") -> None:
    if result.simulated:
        say("These outcomes are simulated. Give a file or a store with outcomes to learn about your agents.")
    say(
        f"{counted(result.agents, 'agent')}, {counted(result.task_types, 'task type')}; "
        f"{counted(result.runs, 'run')} of {counted(result.tasks, 'task')}"
    )
    say()
    rows = [
        _row(each.name, each, "{:+z.1f} to {:+z.1f}".format(*each.gain_interval))
        for each in result.strategies
    ]
    if result.actual is not None:
        rows.append(_row(result.actual.name, result.actual))
    rows.append(_row("a random agent, exactly", result.random_agent))
    rows.append(_row("best agent in hindsight", result.best_agent))
    headers = ["strategy", "success", "gain", "95% interval", "rework", "duration (s)", "quality", "cost"]
    print_table(headers, rows, align="<>>>>>>>")
    say()
    say(f"Gain is points of success over a random agent. The best single agent is {result.best_agent.name}.")
    if result.best_agent_task_types < result.task_types:
        known = counted(result.best_agent_task_types, "task type")
        say(f"It has outcomes for only {known}; in its row, a random agent takes the others.")
    if result.errors:
        say(f"Not replayed, as no sign of skill: {counted(result.errors, 'error')}.")
        if result.actual is not None:
            say(f"In {result.actual.name}, outages count against the success rate, but not the gain.")
    if result.later_attempts:
        say(f"Not replayed as tasks, being the hard ones: {counted(result.later_attempts, 'later attempt')}.")
    if result.escalate:
        say("A strategy's row counts all attempts at a task; the others count only the first.")
        say_what_escalation_assumes(list(result.strategies))
    if refused := [
        f"{each.refused_rate:.1%} for {each.name}" for each in result.strategies if each.refused_rate
    ]:
        say(f"Tasks that the daily budget refused, counted as failures: {', '.join(refused)}.")
    if not result.simulated and 0 < max(each.gain for each in result.strategies) < 2 * result.luck:
        say(f"There are too few outcomes to trust a gain: luck alone could give {result.luck:+.1f} points.")
    if result.runs == 1:
        say("One run can't show how much a strategy's luck varies; more runs give a surer interval.")


def _row(label: str, figures: "draftpick.replay.Baseline", interval: str = "") -> list[str]:
    return [
        label,
        f"{figures.success_rate:.1%}",
        f"{figures.gain:+z.1f}",
        interval,
        f"{figures.rework_rate:.1%}",
        figure(figures.mean_duration, ",.2f"),
        figure(figures.mean_quality, ".2f"),
        figure(figures.mean_cost, ".4g"),
    ]
