"""`draftpick stats`: what has been learned."""

from itertools import repeat

import click

from draftpick.cli.options import State, complete_agent, complete_task_type, with_state
from draftpick.cli.output import figure, note, print_json, print_table, say, spell_health
from draftpick.selector import Selector

# A column's heading, its name in the statistics table, and its format.
_FIGURES = (
    ("attempts", "attempts", ","),
    ("successes", "successes", ","),
    ("errors", "errors", ","),
    ("rate", "success_rate", ".1%"),
    ("duration (s)", "average_completion_time", ",.1f"),
    ("quality", "average_quality_score", ".2f"),
    ("cost", "average_cost", ".4g"),
    ("in flight", "in_flight", ","),
    ("unanswered", "unanswered", ",.0f"),
)


@click.command("stats")
@click.option("--agent", shell_complete=complete_agent, help="Only this agent.")
@click.option("--task-type", shell_complete=complete_task_type, help="Only this task type.")
@with_state
def command(state: State, agent: str | None, task_type: str | None) -> None:
    """Show each agent's record, and who is out.

    The first table has each task type apart. The second sets all agents on the same mix of tasks.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    with state.read() as selector:
        table = everything = selector.stats()
        health, now = selector.view.health(), selector.view.now()
    for column, wanted in (("agent_name", agent), ("task_type", task_type)):
        if wanted is not None:
            table = table.filter(pc.equal(table[column], wanted.encode(errors="surrogatepass")))
    order = pa.table({"type": table["task_type"], "rate": table["success_rate"].fill_null(0)})
    table = table.take(
        pc.sort_indices(order, [("type", "ascending"), ("rate", "descending")])
    )  # then by name
    if state.as_json:
        print_json(table.to_pylist())
        return
    if table:
        figures = [each for each in _FIGURES if each[1] != "errors" or pc.sum(table["errors"]).as_py()]
        headers = ["task type", "agent", *(heading for heading, _, _ in figures)]
        columns = [table["task_type"].to_pylist(), table["agent_name"].to_pylist()]
        columns += [map(figure, table[name].to_pylist(), repeat(spec)) for _, name, spec in figures]
        print_table(headers, zip(*columns, strict=True), align="<<" + ">" * len(figures))
        if task_type is None:
            _print_same_mix(selector, agent)
    elif everything:
        note("Nothing matches.")
    else:
        note("Nothing yet. Start with `draftpick select TEXT`, or `draftpick import FILE`.")
    if troubled := [row for row in health if row.state != "healthy" and agent in (None, row.agent)]:
        for line in ["", *spell_health(troubled, now)]:
            say(line)


def _print_same_mix(selector: Selector, agent: str | None) -> None:
    from draftpick.report.building import on_the_same_mix

    mixes = sorted(on_the_same_mix(selector).items(), key=lambda item: -item[1].success_rate.value)
    cells = [
        [
            name,
            f"{rate.value:.1%}",
            f"{rate.low:.1%} to {rate.high:.1%}",
            figure(mix.mean_duration, ",.1f"),
            figure(mix.mean_cost, ".4g"),
            "thin" * mix.is_thin,
        ]
        for name, mix in mixes
        if agent in (None, name) and (rate := mix.success_rate)
    ]
    if cells:
        say()
        say("On the same mix of tasks, by estimate:")
        print_table(
            ["agent", "rate", "95% interval", "duration (s)", "cost", "evidence"], cells, align="<>>>><"
        )
