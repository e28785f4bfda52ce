"""`draftpick serve`: serve the selector over HTTP."""

import os

import click

from draftpick.cli.mcp import selector_options
from draftpick.cli.options import State


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65_535), default=8765, help="0 takes any.  [default: 8765]")
@selector_options
def command(state: State, host: str, port: int, agents: list[str] | None, strategy: str | None) -> None:
    """Serve the selector over HTTP, with a live page and metrics.

    If DRAFTPICK_TOKEN is set, callers must send it. Any address but loopback needs one.
    """
    from draftpick.service import app, server

    token = os.environ.get("DRAFTPICK_TOKEN", "").strip()
    with (
        server.listen(host, port, has_token=bool(token)) as listener,
        state.open(agents=agents, strategy=strategy) as selector,
    ):
        server.run(
            app.App(selector, token), listener, lambda url: state.print({"url": url}, f"Serving {url}")
        )
