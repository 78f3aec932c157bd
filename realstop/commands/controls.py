"""`strength`, `mode`, `pause` and `resume`: how firmly the hook acts."""

import datetime
import os
import re

import click

from realstop.judges import STRENGTHS
from realstop.settings import MODES, Settings, load_settings
from realstop.settings_file import update_settings
from realstop.settings_words import describe_mode, describe_pause
from realstop.text import printable
from realstop.trade_off import describe_trade_off

SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
LONGEST_PAUSE = datetime.timedelta(days=365)
_UNIT = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?"
_DURATION_PART = rf"(\d+(?:\.\d+)?) ?({_UNIT}) ?"


@click.command()
@click.argument("level", type=click.Choice(STRENGTHS, case_sensitive=False), required=False)
@click.option(
    "--block-offers/--allow-offers",
    default=None,
    help="Whether an offer of work that you did not ask for is blocked too. Allowed by default.",
)
def strength(level: str | None, block_offers: bool | None) -> None:
    """Show or set how readily a stop is blocked."""
    changes = {"strength": level, "block_optional_offers": block_offers}
    given = {key: value for key, value in changes.items() if value is not None}
    settings = update_settings(**given) if given else load_settings().checked()
    click.echo(f"Strength: {settings.strength}\n{describe_trade_off(settings)}")
    if settings.block_optional_offers:
        click.echo("Optional offers are blocked too, on top of these figures.")
    _mention_project(settings, "strength", "block_optional_offers")


@click.command()
@click.argument("name", type=click.Choice(MODES, case_sensitive=False), required=False)
def mode(name: str | None) -> None:
    """Show or set what happens on a hand-back.

    block sends the agent back to work; soft tells you and lets the stop through; shadow only records.
    """
    settings = update_settings(mode=name) if name else load_settings().checked()
    click.echo(f"Mode: {describe_mode(settings)}")
    _mention_project(settings, "mode")


@click.command()
@click.argument("duration", nargs=-1, metavar="[DURATION]")
def pause(duration: tuple[str, ...]) -> None:
    """Let every stop through, for a time or until `resume`.

    DURATION is such as 30m, 2h, 1h30m or 7d. To pause one session alone, type `realstop off` as a prompt.
    """
    now = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    settings = update_settings(pause=now + _parse_duration(" ".join(duration)) if duration else True)
    click.echo(f"RealStop is {describe_pause(settings)}. `realstop resume` ends the pause.")


@click.command()
def resume() -> None:
    """End a pause."""
    was_paused = load_settings().paused
    settings = update_settings(pause=False)
    click.echo("Resumed." if was_paused else "You had not paused RealStop.")
    _mention_project(settings, "paused")


def _parse_duration(text: str) -> datetime.timedelta:
    text = text.strip().lower()
    if len(text) <= 60 and re.fullmatch(f"(?:{_DURATION_PART})+", text):
        seconds = sum(float(count) * SECONDS_IN[unit[0]] for count, unit in re.findall(_DURATION_PART, text))
        if 1 <= seconds <= LONGEST_PAUSE.total_seconds():
            return datetime.timedelta(seconds=round(seconds))
    raise click.BadParameter(
        f"give a time with its unit, such as 30m, 2h or 1h30m, from 1s to {LONGEST_PAUSE.days}d.",
        param_hint="DURATION",
    )


def _mention_project(owners: Settings, *names: str) -> None:
    """Say so where this repository's file overrides what was just shown."""
    here = load_settings(os.getcwd())
    for name in names:
        if here.softened_by and getattr(here, name) != getattr(owners, name):
            effect = (
                "keeps it paused" if name == "paused" else f"sets {name} to {getattr(here, name)}".lower()
            )
            click.echo(printable(f"In this project, {here.softened_by} {effect}."))
