"""`draftpick report`: how the agents do, and whether the routing helps."""

from datetime import UTC, datetime
from pathlib import Path

import click

from draftpick.cli.options import State, scoring_options, with_state
from draftpick.cli.output import note, say
from draftpick.store import reports_folder

FORMATS = ("md", "json", "html")


@click.command("report")
@click.option("--format", "form", type=click.Choice(FORMATS), help="[default: as FILE ends, or md]")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    metavar="FILE",
    help="Save it here; - only prints it.  [default: a dated file in .aiwg/reports/agent-selection]",
)
@click.option(
    "--if-due", is_flag=True, help="Do nothing unless the last report in this format is a week old."
)
@scoring_options
@with_state
def command(state: State, form: str | None, output: Path | None, if_due: bool) -> None:
    """Report on the agents and the routing.

    Says what the routing saved and gave up against the best single agent, who leads each task type, and
    what to change. Give it the weights and budget flags that the picks are made with. With no FILE, Markdown
    and JSON are printed as well as saved.
    """
    from draftpick.report import Report, build, saving

    form = _format(form, output, state.as_json)
    folder, today, only_prints = reports_folder(state.store), datetime.now(UTC).date(), output == Path("-")
    if if_due:
        if only_prints:
            raise click.UsageError("--if-due goes by the saved reports, so it can't be used with --output -")
        due = saving.next_due([output] if output else saving.saved_reports(folder, form), today)
        if due > today:
            state.print({"next_due": due.isoformat()}, f"The next report is due on {due}.")
            return

    with state.read() as selector:
        report = build(selector)
    text = {"md": Report.to_markdown, "json": Report.to_json, "html": Report.to_html}[form](report)
    if only_prints:
        click.echo(text.encode(), nl=False)
        return
    path = output or saving.dated_path(folder, form, today)
    saving.save(text, path)
    if state.as_json or (output is None and form != "html" and not if_due):
        click.echo(text.encode(), nl=False)
        note(f"Saved as {path}")
    else:
        say(str(path))


def _format(given: str | None, output: Path | None, as_json: bool) -> str:
    ending = output.suffix[1:].lower() if output else ""
    form = given or (ending if ending in FORMATS else "json" if as_json else "md")
    if as_json and form != "json":
        raise click.UsageError(f"--json asks for JSON, but the format is {form}")
    return form
