"""`approve`: the owner's standing approvals."""

import os

import click

from realstop.approvals import Approval, in_force, read_approvals
from realstop.approvals_file import add_approval, remove_approval
from realstop.projects import project_of
from realstop.text import printable


@click.command()
@click.argument("text", nargs=-1, metavar="[TEXT]")
@click.option("--global", "everywhere", is_flag=True, help="For every project, not only this one.")
@click.option("--list", "listing", is_flag=True, help="List the approvals, with their numbers.")
@click.option("--remove", type=int, metavar="NUMBER", help="Remove an approval.")
def approve(text: tuple[str, ...], everywhere: bool, listing: bool, remove: int | None) -> None:
    """Record what the agent need not ask you about.

    With an approval such as "Push to feature branches without asking", a stop that only asks for that
    counts as a hand-back. The client's own permissions do not change. An agent cannot add or remove one.
    """
    if bool(text) + listing + (remove is not None) != 1:
        raise click.UsageError("Give one of TEXT, --list and --remove.")
    if text:
        added = add_approval(" ".join(text), None if everywhere else project_of(os.getcwd()))
        click.echo(printable(f"Approval {added.id}, for {_scope(added)}: {added.text}"))
    elif remove is not None:
        removed = remove_approval(remove)
        click.echo(printable(f"Removed approval {removed.id}, for {_scope(removed)}: {removed.text}"))
    else:
        _list([approval for approval in read_approvals() if not (everywhere and approval.project)])


def _scope(approval: Approval) -> str:
    return approval.project or "every project"


def _list(approvals: list[Approval]) -> None:
    if not approvals:
        click.echo("There are no standing approvals.")
    here = in_force(approvals, os.getcwd())
    by_scope: dict[str, list[str]] = {}
    for approval in sorted(approvals, key=lambda approval: approval not in here):
        heading = f"For {_scope(approval)}{' (in force here)' if approval in here else ''}:"
        by_scope.setdefault(heading, []).append(f"{approval.id:>4}  {approval.text}")
    for heading, lines in by_scope.items():
        click.echo(printable("\n".join((heading, *lines))))
