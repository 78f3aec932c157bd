"""`completion`: the script that gives a shell tab completion."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

SHELLS = {shell.name: shell for shell in (BashComplete, FishComplete, ZshComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's tab completion script.

    \b
    In ~/.bashrc (bash 4.4 or later):  eval "$(realstop completion bash)"
    In ~/.zshrc, after compinit:       eval "$(realstop completion zsh)"
    In ~/.config/fish/config.fish:     realstop completion fish | source
    """
    click.echo(SHELLS[shell](context.find_root().command, {}, "realstop", "_REALSTOP_COMPLETE").source())
