"""The clients' settings survive `setup` and `uninstall`, byte for byte."""

import codecs
import json
import os
import signal
import stat
import sys
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from installing import (
    FOREIGN,
    RULES,
    SETTINGS,
    commands,
    realstop,
    save,
    settings_file,
    snapshot,
    trust_in_codex,
)

from realstop.home import home_path
from realstop.install import json_edit
from realstop.install.launcher import hook_command
from realstop.install.places import user_place
from realstop.install.registration import register, unregister

pytestmark = pytest.mark.usefixtures("no_clients")

AS_SAVED = {
    "plain": SETTINGS.encode(),
    "bom and crlf": codecs.BOM_UTF8 + (SETTINGS + "\n").replace("\n", "\r\n").encode(),
    "tabs": json.dumps(json.loads(SETTINGS), indent="\t", ensure_ascii=False).encode(),
    "one line": json.dumps(json.loads(SETTINGS), separators=(",", ":")).encode(),
    "by hand": b'\n\n{ "b": 1.50, "a": [1,2,\n 3], "url": "a\\/b", "n": 1e400 }\n\n',
    "repeated key": b'{"hooks": {"Stop": 1}, "hooks": {"PreToolUse": []}}',
    "empty object": b"{}\n",
    "empty hooks": b'{\n  "hooks": {}\n}\n',
    "empty event": b'{\n    "hooks": {\n        "Stop": []\n    }\n}\n',
    "odd groups": b'{"hooks": {"Stop": [null, {"hooks": 3}, {"hooks": [4, {"command": 5}]}], "Other": 6}}',
}


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_only_our_entries_come_and_go(content):
    path = save(settings_file(), content)
    register(user_place("claude"))
    changed = path.read_bytes()
    hooks = json.loads(changed.decode("utf-8-sig"))["hooks"]
    for event in ("Stop", "UserPromptSubmit"):
        assert hooks[event][-1] == {
            "hooks": [{"type": "command", "command": hook_command(event), "timeout": 10}]
        }
    assert changed.startswith(codecs.BOM_UTF8) == content.startswith(codecs.BOM_UTF8)
    assert changed.count(b"\r\n") == (changed.count(b"\n") if b"\r\n" in content else 0)
    unregister(user_place("claude"))
    assert path.read_bytes() == content


def test_a_link_its_mode_and_other_hooks_survive_two_setups_and_an_uninstall():
    target = save(Path.home() / "dotfiles/claude.json", SETTINGS)
    target.chmod(0o640)
    link = settings_file()
    link.parent.mkdir()
    link.symlink_to("../dotfiles/claude.json")
    realstop("setup", *RULES)
    assert "already registered" in realstop("setup", *RULES)
    assert commands(target) == ["notify-send fertig", hook_command("Stop")]
    (backup,) = Path(home_path("client-backups")).iterdir()
    assert (backup.read_text(), stat.S_IMODE(backup.stat().st_mode)) == (SETTINGS, 0o600)
    realstop("uninstall", "--yes")
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640
    assert snapshot(target.parent) == {target: SETTINGS.encode()}


@pytest.mark.parametrize("command", [("setup", *RULES), ("uninstall", "--yes")], ids=["setup", "uninstall"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "a": 1\n  "b": 2\n}', "line 3"),
        (b'{\n  // note\n  "a": 1\n}', "line 2"),
        (b'{\n"name": "Zo\xeb"}', "line 2: the file is not UTF-8"),
        (b'{"a": NaN}', "NaN"),
        (b"[]", "must hold a JSON object"),
        (b'{"hooks": []}', '"hooks" must be an object'),
        (b'{"hooks": {"Stop": {}}}', "must be an array"),
        pytest.param(b"[" * 200_000, "nested too deeply", id="deep"),
        pytest.param(b" " * 5_000_000, "too large", id="large"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(command, content, cause):
    save(settings_file("claude"), SETTINGS)
    path = save(settings_file("codex"), content)
    before = snapshot(Path.home())
    output = realstop(*command, status=1)
    assert str(path) in output and cause in output
    assert snapshot(Path.home()) == before


def test_an_entry_from_another_home_is_changed_in_place(monkeypatch):
    path = save(settings_file(), "")
    register(user_place("claude"))
    document = json.loads(path.read_text())
    ours = document["hooks"]["Stop"][0]
    chained = {"hooks": [{"type": "command", "command": f"make lint; {hook_command('Stop')}"}]}
    document["hooks"]["Stop"] += [chained, ours]
    save(path, json.dumps(document))
    monkeypatch.setenv("REALSTOP_HOME", str(Path.home() / "it's new"))
    register(user_place("claude"))
    assert commands(path) == [hook_command("Stop"), chained["hooks"][0]["command"]]


def test_what_the_owner_added_since_setup_stays():
    path = settings_file()
    realstop("setup", *RULES)
    document = json.loads(path.read_text())
    document["hooks"]["Stop"][0]["hooks"] += FOREIGN["hooks"]
    save(path, json.dumps(document))
    skill = save(user_place("claude").skill_path, "My own words.")
    realstop("setup", *RULES)
    realstop("uninstall", "--yes")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [FOREIGN]}}
    assert skill.read_text() == "My own words."


@pytest.mark.parametrize(("trusted", "left"), [(True, [{"hooks": []}, FOREIGN]), (False, [FOREIGN])])
def test_a_later_hook_keeps_the_position_by_which_codex_trusts_it(trusted, left):
    path = settings_file("codex")
    register(user_place("codex"))
    save(path, json_edit.append(path.read_text(), ("hooks", "Stop"), FOREIGN))
    if trusted:
        trust_in_codex(path)
    realstop("uninstall", "--yes")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": left}}


def killed_at(step, arguments):
    """Run the command in a child that SIGKILL ends just after its nth call that can change a file."""
    calls = ("open", "write", "flush", "fsync", "fchmod", "chmod", "mkdir", "replace", "unlink", "rmdir")
    if (child := os.fork()) == 0:
        steps = count()

        def watch(frame, event, function):
            if event == "c_return" and function.__name__ in calls:
                is_output = frame.f_code.co_name in ("echo", "write", "flush")
                if not is_output and next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(watch)
            realstop(*arguments)
        finally:
            os._exit(1 if sys.exc_info()[0] else 0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.parametrize("installing", [True, False], ids=["setup", "uninstall"])
def test_a_kill_at_any_point_leaves_settings_as_they_were_or_complete(installing, monkeypatch):
    monkeypatch.setattr("realstop.commands.setup.self_test", lambda command: None)  # it changes no settings
    setup, uninstall = ("setup", *RULES), ("uninstall", "--yes", "--purge")
    path = save(settings_file(), SETTINGS)
    realstop(*setup)
    whole, seen = {SETTINGS, path.read_text()}, set()
    for step in count():
        realstop(*(uninstall if installing else setup))
        if not killed_at(step, setup if installing else uninstall):
            break
        seen.add(path.read_text())
        assert seen <= whole
        assert path.read_text() == SETTINGS or os.access(home_path("realstop-hook"), os.X_OK)
    assert seen == whole and step > 15


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\,:]} é\n', max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab}", max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.lists(VALUES, max_size=4), VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_text_edits_agree_with_edits_of_the_parsed_value(items, value, indent):
    text = json.dumps({"before": value, "list": items}, indent=indent)
    longer = json_edit.append(text, ("list",), value)
    assert json.loads(longer) == {"before": value, "list": [*items, value]}
    assert json_edit.remove(longer, ("list", len(items))) == text
    for at in range(len(items)):
        assert json.loads(json_edit.remove(text, ("list", at)))["list"] == items[:at] + items[at + 1 :]
