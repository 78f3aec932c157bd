import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from realstop import trade_off
from realstop.cli import cli
from realstop.settings import Settings, load_settings, settings_path
from realstop.settings_file import update_settings


def run(*arguments, **variables):
    return CliRunner().invoke(cli, arguments, env=variables)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(trade_off, "RESULTS", tmp_path / "results.json")
    return tmp_path / "project"


@pytest.mark.parametrize(("name", "value"), [("judge", "rules"), ("strength", "hard"), ("mode", "shadow")])
def test_a_control_shows_sets_and_refuses(name, value):
    assert getattr(Settings(), name) in run(name).stdout.splitlines()[0]
    assert not os.path.exists(settings_path())
    assert value in run(name, value.upper()).stdout.splitlines()[0]
    assert run(name, "other").exit_code == 2
    assert load_settings() == Settings(**{name: value})


@pytest.mark.parametrize("command", ["judge", "strength", "mode", "mode soft", "pause", "resume"])
def test_commands_refuse_a_file_with_a_typo(command):
    update_settings()
    Path(settings_path()).write_text('strenght = "hard"')
    result = run(*command.split())
    assert result.exit_code == 1
    assert "Did you mean `strength`?" in result.stderr


def test_strength_prints_what_was_measured_for_the_judge_in_use():
    assert "* moderate  aims to block at most 2.0%" in run("strength").stdout
    figures = {
        judge: {name: {"caught": caught, "wrong_blocks": 0.019} for name in ("light", "moderate", "hard")}
        for judge, caught in (("local", 0.41), ("rules", 0.12))
    }
    trade_off.RESULTS.write_text(json.dumps({"real_dev": figures}))
    assert "* hard      catches  41% of hand-backs, wrongly blocks 1.9%" in run("strength", "hard").stdout
    for changes, words in [
        ({"pack": "my-own"}, "budgets, not measurements"),
        ({"pack": "decisiontune"}, "15.8% wrong blocks"),
        ({"judge": "rules"}, "catches  12%"),
        ({"judge": "jev", "jev_url": "https://jev.invalid"}, "Neither catches nor wrong blocks"),
    ]:
        update_settings(**changes)
        shown = run("strength").stdout
        assert words in shown
        assert "41%" not in shown


def test_optional_offers_can_be_blocked_and_allowed_again():
    run("strength", "--block-offers")
    run("strength", "light")
    assert load_settings() == Settings(strength="light", block_optional_offers=True)
    run("strength", "--allow-offers")
    assert load_settings() == Settings(strength="light")


@pytest.mark.parametrize(
    ("duration", "seconds"),
    [("30m", 1800), ("1h30m", 5400), ("1.5H", 5400), ("2 days", 172_800), ("1w", 604_800)],
)
def test_a_pause_ends_by_itself(monkeypatch, duration, seconds):
    before = int(time.time())
    assert "paused until" in run("pause", *duration.split()).stdout
    settings = load_settings()
    assert before <= settings.pause - seconds <= time.time()
    assert settings.paused
    monkeypatch.setattr(time, "time", lambda: settings.pause)
    assert not settings.paused


@pytest.mark.parametrize(
    "duration", ["30", "0m", "soon", "", "366d", "1month", "9" * 400 + "d"], ids=range(7)
)
def test_a_bad_duration_pauses_nothing(duration):
    assert "such as 30m" in run("pause", duration).stderr
    assert not load_settings().paused


def test_resume_ends_a_pause_and_says_when_the_repository_keeps_one(project):
    run("pause")
    assert load_settings().paused
    assert run("resume").stdout == "Resumed.\n"
    assert not load_settings().paused
    (project / ".realstop.toml").write_text('pause = true\nmode = "soft"')
    assert f"{project}/.realstop.toml keeps it paused" in run("resume").stdout
    assert "sets mode to soft" in run("mode", "block").stdout


def test_only_the_owner_chooses_the_cloud_judge(tmp_path):
    arguments = ("judge", "jev", "--url", "https://jev.invalid/", "--model", "mock")
    assert "Only the owner" in run(*arguments, CLAUDECODE="1").stderr
    assert load_settings() == Settings()
    chosen = run(*arguments, PATH=str(tmp_path))
    assert "leave this computer" in chosen.stdout
    assert "jev has no key" in chosen.stderr
    assert load_settings() == Settings(judge="jev", jev_url="https://jev.invalid", jev_model="mock")


def test_choosing_local_without_a_pack_says_what_to_do():
    assert "realstop setup" in run("judge", "local").stderr


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color_is_heeded_on_a_terminal(monkeypatch, no_color, coloured):
    monkeypatch.setattr(
        cli, "get_command", lambda *_: click.Command("red", callback=lambda: click.secho("a", fg="red"))
    )
    shown = CliRunner().invoke(cli, ["red"], color=True, env={"NO_COLOR": no_color})
    assert (shown.output != "a\n") == coloured
    assert shown.exit_code == 0


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_has_a_completion_script(shell):
    assert f"_REALSTOP_COMPLETE={shell}_complete" in run("completion", shell).stdout


@pytest.mark.skipif(sys.platform == "darwin" or not shutil.which("bash"), reason="needs bash 4.4")
def test_bash_completes_commands_and_choices():
    script = """eval "$(realstop completion bash)"
        COMP_WORDS=(realstop stre); COMP_CWORD=1; _realstop_completion realstop
        COMP_WORDS=(realstop mode s); COMP_CWORD=2; _realstop_completion realstop
        echo "${COMPREPLY[@]}" """
    environment = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    }
    assert subprocess.check_output(["bash", "-c", script], env=environment) == b"strength soft shadow\n"
