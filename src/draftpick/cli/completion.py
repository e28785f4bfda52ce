"""`draftpick completion`: the script that teaches a shell our commands and options."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
    bash, in ~/.bashrc:  eval "$(draftpick completion bash)"
    zsh, in ~/.zshrc:    eval "$(draftpick completion zsh)"
    fish:                draftpick completion fish | source
    """
    click.echo(SHELLS[shell](ctx.find_root().command, {}, "draftpick", "_DRAFTPICK_COMPLETE").source())
