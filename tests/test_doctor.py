import json
import shutil
from pathlib import Path

import pytest
from installing import (
    ROOT,
    RULES,
    SETTINGS,
    new_repository,
    realstop,
    save,
    settings_file,
    snapshot,
    tiny_pack_options,
    trust_in_codex,
)
from servers import running_server
from tiny_general import NAME, install_tiny_general

from realstop.home import home_path
from realstop.install import launcher
from realstop.install.codex_trust import trust_hash
from realstop.install.hooks_file import Hook

pytestmark = pytest.mark.usefixtures("no_clients")


def findings(state, status):
    report = json.loads(realstop("doctor", "--json", status=status))
    assert report["ok"] == (status == 0)
    return "\n".join(
        f"{each['link']}: {each['text']}" for each in report["findings"] if each["state"] == state
    )


def edit(path, old, new):
    assert old in path.read_text()
    save(path, path.read_text().replace(old, new, 1))


def codex_config():
    return Path.home() / ".codex/config.toml"


@pytest.fixture
def healthy():
    realstop("setup", *RULES, "--client", "claude", "--client", "codex")
    trust_in_codex(settings_file("codex"))


def test_before_setup_it_fails_and_writes_nothing():
    assert findings("fail", 1).count("run `realstop setup") == 3
    assert snapshot(Path.home()) == {}


FAULTS = {
    "lacks RealStop's Stop hook": lambda: edit(settings_file(), '"Stop"', '"SubagentStop"'),
    "not this home's command": lambda: edit(
        settings_file(), "/realstop-hook stop", "/old/realstop-hook stop"
    ),
    "is async": lambda: edit(settings_file(), '"timeout"', '"async": true, "timeout"'),
    "disableAllHooks": lambda: edit(settings_file(), "{", '{"disableAllHooks": true,'),
    "line 1, column 2": lambda: edit(settings_file(), "{", "{,"),
    "yet to trust the Stop hook": lambda: edit(settings_file("codex"), '"timeout": 10', '"timeout": 11'),
    "hook is switched off in Codex": lambda: edit(
        codex_config(), "trusted_hash", "enabled = false\ntrusted_hash"
    ),
    "hooks are switched off in Codex": lambda: edit(codex_config(), "\n", "features.hooks = false\n"),
    "not valid TOML": lambda: edit(codex_config(), "\n", "=\n"),
    "byte-order mark": lambda: edit(settings_file("codex"), "{", "\ufeff{"),
    "the key '$schema'": lambda: edit(settings_file("codex"), "{", '{"$schema": "",'),
    "is missing, or cannot be run": lambda: launcher.launcher_path().chmod(0o600),
    "another copy": lambda: edit(launcher.launcher_path(), "entry=", "entry=/old"),
    "let a plain hand-back through": lambda: edit(launcher.launcher_path(), "python=", "python=/old"),
    "strenght": lambda: save(Path(home_path("settings.toml")), 'strenght = "hard"'),
    "realstop.db cannot be written": lambda: save(Path(home_path("realstop.db")), "not a database" * 99),
    "approvals.json": lambda: save(Path(home_path("approvals.json")), "{"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_each_broken_link_is_the_one_that_fails(healthy, words):
    FAULTS[words]()
    (failure,) = findings("fail", 1).splitlines()
    assert words in failure


def test_the_local_judge_is_checked_from_pack_to_score(tmp_path):
    realstop("setup", "--yes", *tiny_pack_options(tmp_path / "pack"))
    assert "realstop serve --keep" in findings("fail", 1)
    with running_server():
        assert "a turn was scored by the evidence pack" in findings("ok", 0)
        other_pack = tiny_pack_options(tmp_path / "other", "decisiontune")
        assert "another version or pack" in realstop("setup", "--yes", *other_pack)
        assert "serves another pack" in findings("note", 0)
    save(Path(home_path("packs/decisiontune/thresholds.json")), "{}")
    assert "thresholds.json has 2 bytes" in findings("fail", 1)


def test_other_stop_hooks_are_named_as_plain_text_and_never_run(healthy, monkeypatch):
    project = new_repository(Path.home() / "project")
    monkeypatch.chdir(project)
    lookalike = f"touch ran; {launcher.hook_command('Stop')}"
    save(project / ".claude/settings.json", SETTINGS.replace("notify-send fertig", lookalike))
    save(Path.home() / "theirs/hooks/hooks.json", SETTINGS.replace("fertig", "\\u001b[2Jplugin"))
    listed = {"plugins": {"theirs@market": [{"installPath": str(Path.home() / "theirs")}]}}
    save(Path.home() / ".claude/plugins/installed_plugins.json", json.dumps(listed))
    edit(settings_file(), "{", '{"enabledPlugins": {"theirs@market": true},')
    edit(codex_config(), "\n", '[[hooks.Stop]]\nhooks = [{type = "command", command = "in-toml"}]\n')
    output = realstop("doctor")
    assert all(name in output for name in ("touch ran", "notify-send \ufffd[2Jplugin", "in-toml"))
    assert output.count("another Stop hook") == 3 and not (project / "ran").exists()


def test_the_plugin_counts_as_registered_once_codex_trusts_it():
    realstop("setup", *RULES, "--client", "none")
    plugin = shutil.copytree(ROOT / "plugin", Path.home() / ".codex/plugins/cache/realstop/realstop/0.1.0")
    save(codex_config(), '[plugins."realstop@realstop"]\nenabled = true\n')
    assert "yet to trust" in findings("fail", 1)
    trust_in_codex(plugin / "hooks/hooks.json", "realstop@realstop:hooks/hooks.json")
    assert "the plugin realstop@realstop" in findings("ok", 0)
    assert "codex plugin remove realstop@realstop" in realstop("uninstall", "--yes")


def test_the_entry_that_owners_have_trusted_never_changes(monkeypatch):
    """The hash is the one that Codex 0.177.4 gave this home's entry."""
    realstop("setup", *RULES, "--client", "codex")
    fields = json.loads(settings_file("codex").read_text())["hooks"]["Stop"][0]["hooks"][0]
    monkeypatch.setenv("REALSTOP_HOME", "/home/Zoë O'Neil")
    hook = Hook("Stop", 0, 0, fields | {"command": launcher.hook_command("Stop")})
    assert trust_hash(hook) == "sha256:18ab09a2833d047ee9f847e17271289bc8190621b205f76127b5854c2f1d99df"


def test_a_changed_file_of_the_general_model_is_named(healthy):
    install_tiny_general()
    assert f"general: every file of {NAME}" in findings("ok", 0)
    Path(home_path("packs"), NAME, "config.json").write_text("{}")
    failure = findings("fail", 1)
    assert "config.json" in failure
    assert f"setup --general {NAME}" in failure
