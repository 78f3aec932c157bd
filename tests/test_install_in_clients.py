"""`setup` and the plugin, in the real Claude Code and Codex."""

import codecs
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from hook_runs import receipts
from installing import ROOT, RULES, SETTINGS, save, settings_file, trust_in_codex
from mock_models import MockModel, Run
from real_clients import CLIENTS, client_env, project_dir, run_program, run_turn
from transcripts import FINISHED, HAND_BACK, REQUEST

from realstop.home import home_dir
from realstop.nudge import APPROVAL_RULE

pytestmark = pytest.mark.clients

SCRIPT = [Run("echo 'DAY_FIRST = True' > dates.py"), HAND_BACK, Run("echo '6 passed in 0.02s'"), FINISHED]
SKILL_WORDS = "- realstop:"  # how both clients list a skill to the model


def one_turn(client, **options):
    """The final reply, and what the model last heard."""
    with MockModel(SCRIPT) as model:
        reply = run_turn(client, model, REQUEST, **options).stdout.strip()
    return reply, model.heard(-1)


def install_plugin(client):
    marketplace = Path.home() / "market place"
    for part in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / part, marketplace / part)
    run_program(client, "plugin", "marketplace", "add", str(marketplace))
    run_program(client, "plugin", "install" if client == "claude" else "add", "realstop@realstop")


def test_the_marketplace_and_the_plugin_validate():
    for folder in (ROOT, ROOT / "plugin"):
        assert (
            "Validation passed" in run_program("claude", "plugin", "validate", "--strict", str(folder)).stdout
        )


def test_the_scripts_pass_shellcheck():
    run_program("realstop", "setup", *RULES, "--client", "none")
    scripts = [ROOT / "install.sh", ROOT / "plugin/scripts/realstop-hook", Path(home_dir(), "realstop-hook")]
    assert run_program("shellcheck", "--shell=sh", *map(str, scripts)).stdout == ""


@pytest.mark.parametrize("client", CLIENTS)
def test_the_plugin_works_once_set_up_and_judges_once_beside_setups_hook(client):
    install_plugin(client)
    assert one_turn(client)[0] == HAND_BACK
    assert list(Path.home().glob(f".{client}/**/told")), "it said how to finish installing"

    for turns, setup_for in enumerate(("none", client), 1):
        run_program("realstop", "setup", *RULES, "--client", setup_for)
        reply, heard = one_turn(client)
        assert reply == FINISHED and heard.count(APPROVAL_RULE) == 1 and SKILL_WORDS in heard
        assert [receipt.outcome for receipt in receipts()] == ["blocked", "allowed"] * turns
    assert "realstop@realstop` removes it" in run_program("realstop", "uninstall", "--yes").stdout


def test_codex_runs_the_hook_just_when_setup_says_that_it_is_trusted(monkeypatch):
    monkeypatch.setenv("REALSTOP_HOME", str(Path.home() / "Zoë O'Neil/App Support"))
    setup = ("realstop", "setup", *RULES, "--client", "codex")
    assert "yet to trust" in run_program(*setup).stdout
    assert one_turn("codex", bypass_trust=False)[0] == HAND_BACK
    trust_in_codex(settings_file("codex"))
    assert "yet to trust" not in run_program(*setup).stdout
    reply, heard = one_turn("codex", bypass_trust=False)
    assert reply == FINISHED and SKILL_WORDS in heard
    shutil.rmtree(home_dir())
    assert one_turn("codex", bypass_trust=False)[0] == HAND_BACK


def test_codex_still_trusts_a_later_hook_after_uninstall():
    run_program("realstop", "setup", *RULES, "--client", "codex")
    path = settings_file("codex")
    document = json.loads(path.read_text())
    document["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "touch theirs-ran"}]})
    trust_in_codex(save(path, json.dumps(document)))
    run_program("realstop", "uninstall", "--yes")
    assert one_turn("codex", bypass_trust=False)[0] == HAND_BACK
    assert (project_dir() / "theirs-ran").exists()


def test_claude_code_reads_settings_that_kept_their_bom_and_crlf():
    save(
        settings_file(),
        codecs.BOM_UTF8 + SETTINGS.replace("notify-send", "true").replace("\n", "\r\n").encode(),
    )
    run_program("realstop", "setup", *RULES, "--client", "claude")
    reply, heard = one_turn("claude")
    assert reply == FINISHED and SKILL_WORDS in heard


@pytest.mark.parametrize("client", CLIENTS)
def test_a_project_registration_works(client):
    subprocess.run(["git", "init", "--quiet"], cwd=project_dir(), env=client_env(), check=True)
    save(Path.home() / ".codex/config.toml", f'[projects."{project_dir()}"]\ntrust_level = "trusted"\n')
    run_program("realstop", "setup", *RULES, "--client", client, "--project")
    if client == "codex":
        trust_in_codex(project_dir() / ".codex/hooks.json")
    reply, heard = one_turn(client, bypass_trust=False)
    assert reply == FINISHED and SKILL_WORDS in heard
    assert "registered in" in run_program("realstop", "doctor").stdout
