"""What the tests of `setup`, `uninstall` and `doctor` share."""

import json
import os
import subprocess
from pathlib import Path

from click.testing import CliRunner
from tiny_packs import write_tiny_pack

from realstop.cli import cli
from realstop.install.codex_trust import trust_hash, trust_key
from realstop.install.hooks_file import HooksFile, hooks_in
from realstop.install.self_test import HAND_BACK

ROOT = Path(__file__).parent.parent
RULES = ("--yes", "--judge", "rules")
FOREIGN = {"hooks": [{"type": "command", "command": "notify-send fertig"}]}
SETTINGS = json.dumps({"model": "opus", "env": {"NAME": "Zoë 🙂"}, "hooks": {"Stop": [FOREIGN]}}, indent=2)


def realstop(*arguments, status=0, typed=None):
    result = CliRunner().invoke(cli, list(map(str, arguments)), input=typed, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def settings_file(client="claude"):
    return Path.home() / (".claude/settings.json" if client == "claude" else ".codex/hooks.json")


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def commands(path, event="Stop"):
    groups = json.loads(path.read_text("utf-8-sig"))["hooks"][event]
    return [hook["command"] for group in groups for hook in group["hooks"]]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def tiny_pack_options(folder, name="evidence"):
    return ("--pack", name, "--pack-dir", folder, "--hashes", write_tiny_pack(folder, name))


def new_repository(folder):
    (folder / ".git").mkdir(parents=True)
    return folder


def trust_in_codex(path, source=None):
    """What Codex writes when its owner trusts every hook in the file."""
    with (Path.home() / ".codex/config.toml").open("a") as config:
        for hook in hooks_in(HooksFile(path).document):
            key = json.dumps(trust_key(source or path, hook), ensure_ascii=False)
            config.write(f'\n[hooks.state.{key}]\ntrusted_hash = "{trust_hash(hook)}"\n')


def run_hook(command, session="one", **variables):
    """Send a hand-back through a registered command, as a client would."""
    request, reply = HAND_BACK
    records = [
        {"type": "user", "message": {"content": request}},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": reply}]}},
    ]
    transcript = save(Path.home() / "turn.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    payload = {"session_id": session, "transcript_path": str(transcript), "last_assistant_message": reply}
    environment = {"PATH": os.defpath, "HOME": str(Path.home())} | variables
    return subprocess.run(
        ["sh", "-c", command], input=json.dumps(payload), capture_output=True, text=True, env=environment
    )


def is_sent_back(finished):
    return finished.returncode == 0 and json.loads(finished.stdout or "{}").get("decision") == "block"
