"""`draftpick mcp`: serve the selector to agents in any language."""

import click

from draftpick.cli.options import State, list_option, scoring_options, stacked, with_state

selector_options = stacked(
    list_option("--agents", help="Choose only among these. New names join the pool."),
    click.option("--agent-selection", "strategy", metavar="STRATEGY", help="One strategy, as for select."),
    scoring_options,
    with_state,
)


@click.command("mcp")
@selector_options
def command(state: State, agents: list[str] | None, strategy: str | None) -> None:
    """Serve the selector over MCP.

    Offers select, record and the other tools on standard input and output, until the client closes them.
    """
    from draftpick.integrations.mcp import build_server

    with state.open(agents=agents, strategy=strategy) as selector:
        build_server(selector).run()
