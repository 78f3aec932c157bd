"""The options and arguments that the commands which run a judge have in common."""

import click

from realstop.judges import STRENGTHS
from realstop.settings import JUDGES

ROW_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
JUDGE = click.option("--judge", type=click.Choice(JUDGES), help="Who judges.  [default: the `judge` setting]")
STRENGTH = click.option(
    "--strength",
    type=click.Choice(STRENGTHS),
    help="How readily to block.  [default: the `strength` setting]",
)
BACKEND = click.option(
    "--backend",
    type=click.Choice(["mlx", "cpu"]),
    help="The model's runtime.  [default: mlx on Apple silicon, otherwise cpu]",
)
PACK = click.option(
    "--pack", metavar="NAME", help="An installed pack.  [default: the server's, or else the `pack` setting]"
)
