"""`draftpick plugins`: list the plugins."""

import click

from draftpick.cli.options import State, with_state
from draftpick.cli.output import print_json, print_table


@click.command("plugins")
@with_state
def command(state: State) -> None:
    """List the scorers, team selectors and role assigners, with those of installed packages."""
    from draftpick.plugin_api.protocols import KINDS
    from draftpick.plugins import get_selection_registry

    plugins = get_selection_registry().list_all_plugins()
    if state.as_json:
        print_json(plugins)
        return
    rows = [
        (
            kind.label,
            info["name"] + (" (default)" if info["is_default"] else ""),
            f"BROKEN: {info['error']}" if "error" in info else info["description"],
        )
        for kind in KINDS
        for info in plugins[kind.plural]
    ]
    print_table(("Kind", "Name", "Description"), rows, align="<<<")
