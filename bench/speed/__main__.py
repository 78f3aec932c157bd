"""Measure RealStop's speed in a scratch home, and print a Markdown table with each figure's target."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from bench.speed import hook, model, precision, server
from bench.speed.report import Figure, hardware, table
from bench.speed.rig import FULL, QUICK, Rig, scratch_rig
from realstop.errors import RealStopError
from realstop_server.backends import default_backend

# In the order that they run. `memory` counts the requests of the parts before it.
PARTS: dict[str, Callable[[Rig], Iterator[Figure]]] = {
    "start": server.start,
    "rules": hook.with_rules,
    "hook": hook.served,
    "http": server.http,
    "crowd": server.crowd,
    "memory": server.memory,
    "check": server.check,
    "idle": server.idle,
    "forward": model.forward,
    "precision": precision.compare,
}
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def default_parts() -> list[str]:
    left_out = ["precision"] if default_backend() == "mlx" else ["precision", "idle"]
    return [part for part in PARTS if part not in left_out]


@click.command(help=__doc__)
@click.option("--data", type=FOLDER, help="The folder of real-train.jsonl.gz.  [default: the guard set]")
@click.option("--standin", type=FOLDER, help="A folder built by bench/standin.py, to time the peer on.")
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="Run this part; repeatable.")
@click.option("--quick", is_flag=True, help="Few samples: shows that it runs, and no more.")
def main(data: Path | None, standin: Path | None, only: tuple[str, ...], quick: bool) -> None:
    started, load = time.monotonic(), os.getloadavg()[0]
    figures: list[Figure] = []
    try:
        with scratch_rig(data, standin, QUICK if quick else FULL) as rig:
            for part in (part for part in PARTS if part in (only or default_parts())):
                click.echo(f"{time.monotonic() - started:4.0f} s  {part}", err=True)
                figures += PARTS[part](rig)
            subject = rig.describe()
    except RealStopError as error:
        click.echo(table(figures))
        raise click.ClickException(str(error)) from error
    click.echo(f"{hardware()}; load average {load:.1f} at the start.\n{subject}")
    click.echo(f"{'A quick run' if quick else 'The run'} took {time.monotonic() - started:.0f} s.\n")
    click.echo(table(figures))
    sys.exit(any(figure.is_fault for figure in figures))


if __name__ == "__main__":
    main()
