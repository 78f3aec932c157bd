"""`realstop doctor`."""

import json
import os

import click

from realstop.install.checks import check_database, check_general, check_hook, check_judge, check_settings
from realstop.install.client_checks import check_clients
from realstop.settings import load_settings
from realstop.text import printable

COLOURS = {"ok": "green", "note": "yellow", "fail": "red"}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.pass_context
def doctor(context: click.Context, as_json: bool) -> None:
    """Check each link from client to verdict.

    Each failure comes with its fix, and makes the exit status 1. Run it in a project to include that
    project's hooks and settings.
    """
    settings = load_settings(os.getcwd())
    findings = [
        *check_clients(),
        *check_hook(),
        *check_settings(settings),
        *check_database(),
        *check_judge(settings),
        *check_general(settings),
    ]
    healthy = all(finding.state != "fail" for finding in findings)
    if as_json:
        click.echo(json.dumps({"ok": healthy, "findings": [each._asdict() for each in findings]}, indent=2))
    else:
        for state, link, text in findings:
            label = click.style(f"{state:<4}", fg=COLOURS[state])
            click.echo(f"{label}  {link:<11}  {printable(text)}")
    context.exit(0 if healthy else 1)
