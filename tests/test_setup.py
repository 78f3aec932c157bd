import json
import os
import shutil
import sys
from pathlib import Path

import pexpect
import pytest
from installing import (
    ROOT,
    RULES,
    SETTINGS,
    commands,
    is_sent_back,
    new_repository,
    realstop,
    run_hook,
    save,
    settings_file,
    snapshot,
    tiny_pack_options,
    trust_in_codex,
)

from realstop import __version__, service
from realstop.home import home_dir, home_path
from realstop.install import launcher
from realstop.settings import load_settings
from realstop_server.installed import verify_pack

pytestmark = pytest.mark.usefixtures("no_clients")


def test_yes_installs_everything_but_starts_no_server_and_leaves_no_receipt(tmp_path):
    output = realstop("setup", "--yes", *tiny_pack_options(tmp_path / "pack"))
    assert "Self-test passed" in output and "realstop replay" in output and "serve --keep" in output
    assert verify_pack("evidence").record.own_manifest
    assert (Path.home() / ".claude/skills/realstop/SKILL.md").read_text().startswith("---\nname: realstop\n")
    assert not service.is_kept() and not {"realstop.db", "server.lock"} & set(os.listdir(home_dir()))
    assert is_sent_back(run_hook(*commands(settings_file())))

    shutil.rmtree(tmp_path / "pack")
    assert "The evidence pack is verified" in realstop("setup", "--yes")


def test_dry_run_shows_the_change_and_none_of_the_owners_settings():
    save(settings_file(), '{\n  "env": {"API_KEY": "hush"},\n  "model": "opus"\n}')
    before = snapshot(Path.home())
    output = realstop("setup", "--dry-run", "--pack", "decisiontune")
    assert "realstop-hook stop" in output and "hush" not in output
    assert "1,583 MB" in output and "15.8% wrong blocks" in output
    assert snapshot(Path.home()) == before


def test_a_pack_that_cannot_be_had_leaves_a_working_rules_hook(tmp_path):
    options = tiny_pack_options(tmp_path / "pack", "decisiontune")
    (tmp_path / "pack/head.safetensors").unlink()
    assert "head.safetensors is missing" in realstop("setup", "--yes", *options, status=1)
    assert load_settings().pack == "evidence"
    assert is_sent_back(run_hook(*commands(settings_file())))


def test_clients_are_found_by_their_folders_and_variables(monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(Path.home() / "elsewhere"))
    realstop("setup", *RULES)
    assert commands(Path.home() / "elsewhere/hooks.json") and not settings_file().exists()
    settings_file().parent.mkdir()
    realstop("setup", "--yes")
    assert commands(settings_file()) and load_settings().judge == "rules"


def test_client_none_writes_only_in_the_home():
    realstop("setup", *RULES, "--client", "none")
    assert os.listdir(Path.home()) == ["realstop"]


def test_a_project_is_registered_alone_and_uninstalled_from_anywhere(monkeypatch):
    assert "needs a git repository" in realstop("setup", *RULES, "--project", status=1)
    project = new_repository(Path.home() / "project")
    before = snapshot(project)
    monkeypatch.chdir(project / ".git")
    realstop("setup", *RULES, "--project", "--client", "claude", "--client", "codex")
    assert commands(project / ".claude/settings.local.json") == commands(project / ".codex/hooks.json")
    assert not settings_file().exists()
    monkeypatch.chdir(Path.home())
    realstop("uninstall", "--yes")
    assert snapshot(project) == before


def test_an_agent_cannot_choose_the_cloud_judge(monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "Only the owner" in realstop("setup", "--yes", "--judge", "jev", status=1)
    assert load_settings().judge == "local"


def test_an_upgrade_restarts_a_kept_server_and_keeps_codexs_trust(monkeypatch, tmp_path):
    assert "yet to trust" in realstop("setup", *RULES, "--client", "codex")
    trust_in_codex(settings_file("codex"))
    registered = settings_file("codex").read_bytes()
    (tmp_path / "new-python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "new-python"))
    monkeypatch.setattr(service, "restart_if_kept", lambda: True)
    output = realstop("setup", "--yes")
    assert "yet to trust" not in output and "Restarted" in output
    assert settings_file("codex").read_bytes() == registered
    assert "new-python" in launcher.launcher_path().read_text()


@pytest.mark.parametrize("name", ["Zoë O'Neil/App Support", 'a"b $HOME `id` {x}\\;*\nc'])
def test_the_command_works_from_any_home_and_never_exits_2(name, monkeypatch):
    home = Path.home() / name
    shutil.copytree(ROOT / "realstop", home / "site/realstop")
    monkeypatch.setattr(launcher, "ENTRY", str(home / "site/realstop/hook_entry.py"))
    monkeypatch.setenv("REALSTOP_HOME", str(home))
    realstop("setup", *RULES)
    realstop("setup", *RULES)
    (command,) = commands(settings_file())
    assert is_sent_back(run_hook(command))
    assert (home / "realstop.db").exists(), "the client's environment need not name the home"

    unknown_flag = run_hook(command.replace(" stop ", " stop --unknown "))
    assert (unknown_flag.returncode, unknown_flag.stdout) == (0, "")
    shutil.rmtree(home / "site")
    no_program = run_hook(command)
    assert (no_program.returncode, json.loads(no_program.stdout)) == (
        0,
        {"systemMessage": launcher.PROGRAM_GONE},
    )
    save(home / "realstop-hook", "#!/bin/sh\nif")
    assert run_hook(command).returncode == 0
    shutil.rmtree(home)
    no_home = run_hook(command)
    assert (no_home.returncode, no_home.stdout) == (0, "")


def test_a_hook_that_does_not_work_fails_the_self_test(monkeypatch):
    monkeypatch.setattr(launcher, "ENTRY", "/nowhere/hook_entry.py")
    assert "let a plain hand-back through" in realstop("setup", *RULES, status=1)


def test_with_nobody_to_ask_nothing_changes():
    assert "pass --yes" in realstop("setup", typed="", status=1)
    assert snapshot(Path.home()) == {}


def test_accepting_the_offer_keeps_the_server(tmp_path, monkeypatch):
    kept_with = []
    monkeypatch.setattr(service, "keep", lambda: kept_with.append(verify_pack(load_settings().pack).name))
    realstop("setup", *tiny_pack_options(tmp_path / "pack", "decisiontune"), typed="\n\n\n")
    assert kept_with == ["decisiontune"]


def in_a_terminal(*arguments):
    words = ["-m", "realstop", "setup", "--client", "claude", *map(str, arguments)]
    return pexpect.spawn(
        sys.executable, words, encoding="utf-8", timeout=60, env=os.environ | {"TERM": "xterm"}
    )


def exit_status(terminal):
    terminal.expect(pexpect.EOF)
    return terminal.wait()


def test_in_a_terminal_it_asks_and_shows_before_it_writes(tmp_path):
    path = save(settings_file(), SETTINGS)
    terminal = in_a_terminal(*tiny_pack_options(tmp_path / "pack"))
    terminal.expect_exact("1. local")
    terminal.expect_exact("Choose [1]:")
    terminal.sendline("7")
    terminal.expect_exact("Choose [1]:")
    terminal.sendline("")
    terminal.expect_exact("realstop-hook stop")
    terminal.expect_exact("Go ahead?")
    assert path.read_text() == SETTINGS
    terminal.sendline("y")
    terminal.expect_exact("Keep the judge's server running")
    terminal.sendline("n")
    terminal.expect("model.safetensors .*━")
    terminal.expect_exact("Self-test passed")
    assert exit_status(terminal) == 0
    assert len(commands(path)) == 2 and not service.is_kept()


def test_in_a_terminal_it_offers_both_packs_and_takes_no_for_an_answer():
    terminal = in_a_terminal()
    terminal.expect_exact("Choose [1]:")
    terminal.sendline("1")
    terminal.expect_exact("2. decisiontune")
    terminal.sendline("2")
    terminal.expect_exact("15.8% wrong blocks")
    terminal.expect_exact("Go ahead?")
    terminal.sendline("n")
    assert exit_status(terminal) == 1
    assert snapshot(Path.home()) == {}


def test_uninstall_keeps_the_data_and_purge_leaves_nothing(tmp_path):
    realstop(
        "setup", "--yes", *tiny_pack_options(tmp_path / "pack"), "--client", "claude", "--client", "codex"
    )
    run_hook(*commands(settings_file()))
    realstop("approve", "Push to my fork.")
    before = snapshot(Path.home())
    realstop("uninstall", "--purge", "--dry-run")
    realstop("uninstall", "--purge", typed="\n", status=1)
    assert snapshot(Path.home()) == before

    realstop("uninstall", "--yes", "--client", "codex")
    assert not (Path.home() / ".codex").exists() and is_sent_back(run_hook(*commands(settings_file()), "two"))
    realstop("uninstall", "--yes")
    assert sorted(os.listdir(Path.home())) == ["realstop", "turn.jsonl"]
    assert os.path.exists(home_path("realstop.db")) and not launcher.launcher_path().exists()
    realstop("uninstall", "--yes", "--purge")
    assert os.listdir(Path.home()) == ["turn.jsonl"]


def test_uninstall_stops_the_server(monkeypatch):
    stops = []
    monkeypatch.setattr(service, "stop", lambda: stops.append("stop"))
    realstop("uninstall", "--yes", "--client", "codex")
    realstop("uninstall", "--yes")
    assert stops == ["stop"] and snapshot(Path.home()) == {}


def test_purge_spares_what_else_is_in_the_home():
    realstop("setup", *RULES)
    theirs = [save(Path(home_path(name)), "mine") for name in ("notes.txt", "packs/textures/grass.png")]
    assert "notes.txt, packs" in realstop("uninstall", "--yes", "--purge")
    assert {path for path, content in snapshot(home_dir()).items() if content} == set(theirs)


def run_plugin(**variables):
    (command,) = commands(ROOT / "plugin/hooks/hooks.json")
    plugin = {"CLAUDE_PLUGIN_ROOT": str(ROOT / "plugin"), "CLAUDE_PLUGIN_DATA": str(Path.home() / "data")}
    return run_hook(command, **plugin, **variables)


def test_the_plugin_alone_says_how_to_finish_once_a_session():
    assert "install.sh" in json.loads(run_plugin().stdout)["systemMessage"]
    assert run_plugin().stdout == "" and "install.sh" in run_plugin(session="two").stdout


@pytest.mark.parametrize("variables", [{}, {"REALSTOP_HOME": "~/my home"}, {"XDG_DATA_HOME": "{home}/xdg"}])
def test_the_plugin_finds_the_home_where_the_program_does(variables, monkeypatch):
    variables = {name: value.format(home=Path.home()) for name, value in variables.items()}
    monkeypatch.delenv("REALSTOP_HOME")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    realstop("setup", *RULES, "--client", "none")
    assert is_sent_back(run_plugin(**variables))


def test_the_plugin_has_the_programs_version():
    assert json.loads((ROOT / "plugin/.claude-plugin/plugin.json").read_text())["version"] == __version__
