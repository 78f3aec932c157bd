"""The command group, and the one place where expected failures become messages."""

import importlib
import os
import sqlite3
from typing import Any

import click

from realstop import __version__
from realstop.errors import RealStopError
from realstop.text import printable

# Command name -> module in realstop.commands, which holds a click command of that name.
COMMANDS = {
    "approve": "approve",
    "ask": "ask",
    "check": "check",
    "completion": "completion",
    "doctor": "doctor",
    "done": "done",
    "eval": "evaluate",
    "hook": "hook",
    "judge": "judge",
    "learn": "learn",
    "mcp": "mcp",
    "mode": "controls",
    "pause": "controls",
    "receipts": "receipts",
    "replay": "replay",
    "resume": "controls",
    "serve": "serve",
    "setup": "setup",
    "status": "status",
    "strength": "controls",
    "ui": "ui",
    "uninstall": "uninstall",
}
PROMPT_WORDS = {
    "off": "use `realstop pause`",
    "on": "use `realstop resume`",
    "wrong": "use `realstop receipts mark`",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in PROMPT_WORDS:
            raise click.UsageError(
                f"Type `realstop {cmd_name}` as a prompt to the agent. In a shell, {PROMPT_WORDS[cmd_name]}."
            )
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"realstop.commands.{COMMANDS[cmd_name]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (RealStopError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error
        except sqlite3.Error as error:
            raise click.ClickException(f"The database cannot be used: {error}") from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="realstop")
def cli() -> None:
    """Send a coding agent back to work when it hands back what it could have done."""
    if os.environ.get("NO_COLOR"):  # rich heeds it unasked, and click does not
        click.get_current_context().color = False
