"""Running the hook as it is registered, and looking at what it left in the home."""

import json
import os
import subprocess
import sys
from pathlib import Path

import realstop
from realstop.home import ensure_home
from realstop.receipts.read import Filter, find_receipts, open_receipts

HOOK = [sys.executable, "-I", "-S", str(Path(realstop.__file__).with_name("hook_entry.py"))]


def run_hook(payload, *arguments, command=HOOK, **variables):
    """The hook's answer as a dict, empty if it printed none."""
    finished = subprocess.run(
        [*command, *(arguments or ["stop"])],
        input=payload if isinstance(payload, bytes) else json.dumps(payload, ensure_ascii=False).encode(),
        env=os.environ | variables,
        capture_output=True,
        timeout=30,
    )
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout or "{}")


def nudge_in(answer):
    """The text that sends the agent back, in either form, or None if the stop is allowed."""
    if answer.get("decision") == "block":
        return answer["reason"]
    return answer.get("hookSpecificOutput", {}).get("additionalContext")


def hook_log():
    path = Path(os.environ["REALSTOP_HOME"], "hook.log")
    return path.read_text() if path.exists() else ""


def use_settings(text):
    Path(ensure_home(), "settings.toml").write_text(text)


def receipts():
    with open_receipts() as database:
        return list(find_receipts(database, Filter(), newest_first=False))


def gates():
    return [receipt.gate for receipt in receipts()]
