"""`realstop hook`, as far as help and completion need it. `realstop.__main__` runs the hook without click."""

import click

from realstop.hook import main


@click.command("hook", short_help="Answer one hook event. Claude Code and Codex run this.")
@click.argument("event", type=click.Choice(["stop", "prompt"]))
def hook(event: str) -> None:
    """Answer one hook event, whose JSON payload is on stdin.

    `stop` judges the turn that has just ended. `prompt` acts on the prompts "realstop off", "realstop on"
    and "realstop wrong". Both always exit 0, and write the cause of any failure to hook.log in RealStop's
    home.
    """
    main([event])
