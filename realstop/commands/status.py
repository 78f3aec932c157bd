"""`status`: what the hook would do in this folder, on one screen."""

import datetime
import json
import os
import sqlite3
import time
from contextlib import closing
from typing import Any

import click

from realstop import __version__, store
from realstop.approvals import in_force, read_approvals
from realstop.errors import RealStopError
from realstop.home import home_dir, home_path
from realstop.install.client_checks import check_clients
from realstop.install.hook_sources import enabled_plugins, settings_files
from realstop.install.places import TITLES
from realstop.judges.local import ServerInfo, find_server
from realstop.judges.readiness import judge_obstacle
from realstop.projects import project_of
from realstop.receipts.record import DAY_SECONDS, OUTCOMES
from realstop.settings import FOR_EVER, Settings, load_settings, settings_path
from realstop.settings_words import describe_judge, describe_mode, describe_pause
from realstop.text import one_line, printable

RECENT_DAYS = 7
APPROVALS_SHOWN = 3

Report = dict[str, Any]


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(as_json: bool) -> None:
    """Show what is in force in this folder.

    Changes nothing. Exits 1 when a file of RealStop's has a problem; `doctor` tests the rest.
    """
    folder = os.getcwd()
    settings, server = load_settings(folder), find_server()
    report = _report(folder, settings, server)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        for label, text in _lines(report, settings, server):
            click.echo(f"{click.style(f'{label:<10}', bold=True)} {printable(text)}")
    if report["problems"]:
        raise RealStopError("\n".join(report["problems"]))


def _report(folder: str, settings: Settings, server: ServerInfo | None) -> Report:
    problems = list(settings.problems)
    approvals, recent = [], None
    try:
        approvals = [approval.text for approval in in_force(read_approvals(), folder)]
    except RealStopError as error:
        problems.append(str(error))
    try:
        recent = _recent_stops()
    except (RealStopError, sqlite3.Error) as error:
        problems.append(f"{home_path(store.DATABASE)} cannot be used: {error}")
    timed_pause = settings.paused and settings.pause != FOR_EVER
    return {
        "format_version": 1,
        "version": __version__,
        "home": home_dir(),
        "settings_file": settings_path(),
        "project": project_of(folder),
        "clients": [client for client in TITLES if _has_our_hook(client)],
        "client_faults": [found.text for found in check_clients() if found.state == "fail"],
        "off": os.environ.get("REALSTOP_OFF", "") not in ("", "0"),
        "paused": settings.paused,
        "paused_until": _utc(settings.pause) if timed_pause else None,
        **{name: value for name, value in settings._asdict().items() if name not in ("pause", "problems")},
        "judge_obstacle": judge_obstacle(settings, server),
        "server": server._asdict() if server else None,
        "approvals": approvals,
        "recent": recent,
        "problems": problems,
    }


def _has_our_hook(client: str) -> bool:
    try:
        registered = any(file.ours("Stop") for file in settings_files(client))
        return registered or any(plugin.is_ours for plugin in enabled_plugins(client))
    except (RealStopError, OSError):
        return False  # the cause is among the client faults


def _recent_stops() -> Report | None:
    if not os.path.exists(home_path(store.DATABASE)):
        return None
    with closing(store.connect()) as database:
        counts = database.execute(
            "SELECT outcome, count(*) FROM receipts WHERE time >= ? GROUP BY outcome",
            (time.time() - RECENT_DAYS * DAY_SECONDS,),
        ).fetchall()
        last = database.execute(
            "SELECT time, outcome, reason FROM receipts ORDER BY id DESC LIMIT 1"
        ).fetchone()
    if last is None:
        return None
    return {
        "days": RECENT_DAYS,
        "outcomes": dict.fromkeys(OUTCOMES, 0) | dict(counts),
        "last": {**last, "time": _utc(last["time"])},
    }


def _utc(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat(timespec="seconds")


def _lines(report: Report, settings: Settings, server: ServerInfo | None) -> list[tuple[str, str]]:
    lines = [("RealStop", f"{__version__}, {_state(report, settings)}")]
    if settings.softened_by:
        lines.append(("", f"paused or softened here by {settings.softened_by}"))
    lines.append(("Clients", ", ".join(TITLES[client] for client in report["clients"]) or "none"))
    lines += [("", fault) for fault in report["client_faults"]]
    lines.append(("Judge", describe_judge(settings)))
    if report["judge_obstacle"]:
        lines.append(("", f"the rules answer for now, because {report['judge_obstacle']}"))
    elif server and settings.judge == "local" and server.pack != settings.pack:
        lines.append(("", f"the {server.pack} pack answers for now, because the running server has it"))
    offers = "; optional offers are blocked too" if settings.block_optional_offers else ""
    lines += [
        ("Server", server.describe() if server else "not running"),
        ("Strength", settings.strength + offers),
        ("Mode", describe_mode(settings)),
    ]
    approvals = [one_line(text, 68) for text in report["approvals"]] or ["none here"]
    if len(approvals) > APPROVALS_SHOWN:
        approvals[APPROVALS_SHOWN:] = [
            f"and {len(approvals) - APPROVALS_SHOWN} more: `realstop approve --list`"
        ]
    lines += [("" if at else "Approvals", text) for at, text in enumerate(approvals)]
    kept = f"kept for {settings.text_retention_days} days" if settings.store_text else "not stored"
    return [*lines, *_stop_lines(report["recent"]), ("Turn text", kept), ("Settings", settings_path())]


def _state(report: Report, settings: Settings) -> str:
    if report["off"]:
        return "off in this shell (REALSTOP_OFF is set)"
    if settings.paused:
        return describe_pause(settings)
    if not report["clients"]:
        return "not set up"
    return "on, with a fault" if report["client_faults"] or report["problems"] else "on"


def _stop_lines(recent: Report | None) -> list[tuple[str, str]]:
    if recent is None:
        return [("Stops", "none on record")]
    counts = ", ".join(f"{count} {outcome}" for outcome, count in recent["outcomes"].items() if count)
    last = recent["last"]
    when = datetime.datetime.fromisoformat(last["time"]).astimezone()
    return [
        ("Stops", f"{counts or 'none'} in the last {RECENT_DAYS} days"),
        ("Last stop", f"{when:%Y-%m-%d %H:%M}, {last['outcome']}: {last['reason']}"),
    ]
