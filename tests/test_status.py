import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hook_runs import run_hook
from transcripts import FINISHED, HAND_BACK, ClaudeTranscript, CodexTranscript, at_work

from realstop import __version__
from realstop.approvals_file import add_approval
from realstop.cli import cli
from realstop.home import ensure_home, home_dir
from realstop.install.places import user_place
from realstop.install.registration import register
from realstop.judges.readiness import judge_obstacle
from realstop.server_link import ServerInfo
from realstop.settings import Settings
from realstop.settings_file import update_settings


def run(*arguments, **variables):
    return CliRunner().invoke(cli, arguments, env=variables)


def report(**variables):
    return json.loads(run("status", "--json", **variables).stdout)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def test_before_setup_it_says_so_and_creates_nothing():
    shown = run("status")
    assert shown.exit_code == 0
    assert "not set up" in shown.stdout
    assert "pack is not installed: run `realstop setup --pack evidence`" in shown.stdout
    assert not os.path.exists(home_dir())


def test_it_names_the_clients_and_a_hook_that_codex_has_yet_to_trust():
    register(user_place("claude"))
    assert f"{__version__}, on\n" in run("status").stdout
    register(user_place("codex"))
    shown = report()
    assert shown["clients"] == ["claude", "codex"]
    [fault] = shown["client_faults"]
    assert "trust" in fault


def test_it_counts_the_hooks_stops(tmp_path):
    update_settings(judge="rules")
    run_hook(at_work(ClaudeTranscript, tmp_path).stop(HAND_BACK))
    run_hook(at_work(CodexTranscript, tmp_path).run("pytest", "6 passed").stop(FINISHED))
    assert "1 allowed, 1 blocked in the last 7 days" in run("status").stdout
    assert report()["recent"]["last"]["outcome"] == "allowed"


def test_it_shows_what_holds_in_this_project_on_one_screen(project):
    (project / ".realstop.toml").write_text('pause = 2999-01-01T00:00:00Z\nmode = "soft"')
    add_approval("Elsewhere", "/elsewhere")
    for number in range(30):
        add_approval(f"Step {number}", str(project))
    shown = report()
    assert (shown["paused_until"], shown["mode"]) == ("2999-01-01T00:00:00+00:00", "soft")
    assert shown["approvals"] == [f"Step {number}" for number in range(30)]
    screen = run("status").stdout
    assert f"{project}/.realstop.toml" in screen
    assert len(screen.splitlines()) < 24


def test_an_endless_pause_and_the_off_variable_show():
    update_settings(pause=True)
    assert (report()["paused"], report()["paused_until"], report()["off"]) == (True, None, False)
    assert "REALSTOP_OFF is set" in run("status", REALSTOP_OFF="1").stdout


@pytest.mark.parametrize("name", ["settings.toml", "approvals.json", "realstop.db"])
def test_a_damaged_file_is_named_and_the_rest_still_shown(name):
    Path(ensure_home(), name).write_text("damaged " * 30)
    shown = run("status", "--json")
    assert shown.exit_code == 1
    assert name in shown.stderr
    assert name in json.loads(shown.stdout)["problems"][0]


def test_a_server_of_another_version_is_an_obstacle():
    server = ServerInfo(1, 1, __version__, "evidence", "digest", "cpu", "fp32", False)
    assert judge_obstacle(Settings(), server) is None
    assert "RealStop 0.0.0" in judge_obstacle(Settings(), server._replace(version="0.0.0"))


def test_a_server_with_another_pack_is_said_to_answer(monkeypatch):
    server = ServerInfo(1, 1, __version__, "decisiontune", "digest", "cpu", "fp32", False)
    monkeypatch.setattr("realstop.commands.status.find_server", lambda: server)
    assert "the decisiontune pack answers for now" in run("status").stdout
    update_settings(pack="decisiontune")
    assert "answers for now" not in run("status").stdout


def test_a_mistyped_pack_is_shown_the_real_names_and_not_sent_to_setup():
    update_settings(pack="evidense")
    for said in (report()["judge_obstacle"], run("check", "-").stderr):
        assert "no pack named 'evidense'" in said
        assert "evidence" in said
        assert "realstop setup" not in said
