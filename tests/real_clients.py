"""Running the real Claude Code and Codex from PATH, in the test's scratch home, against a MockModel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CLIENTS = ("claude", "codex")
TIMEOUT = 60


def _scratch_home():
    home = Path.home()
    assert os.environ.get("REALSTOP_HOME", "").startswith(str(home)), (
        "the scratch_home fixture must be active"
    )
    return home


def project_dir():
    project = _scratch_home() / "project"
    project.mkdir(exist_ok=True)
    return project


def client_env():
    """An environment with none of the caller's keys, in which both clients keep to the scratch home."""
    home = _scratch_home()
    for folder in (".claude", ".codex", "tmp"):
        (home / folder).mkdir(exist_ok=True)
    return {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "REALSTOP_HOME": os.environ["REALSTOP_HOME"],
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "CODEX_HOME": str(home / ".codex"),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "LANG": "C.UTF-8",
    }


def run_program(name, *arguments, **variables):
    """Run `claude`, `codex` or `realstop` to a clean exit, and return the finished process."""
    environment = client_env() | variables
    program = shutil.which(name, path=environment["PATH"])
    assert program, f"{name} is not on PATH; .ci/run shows how to install it"
    finished = subprocess.run(
        [program, *arguments],
        cwd=project_dir(),
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished


def run_turn(client, model, prompt, resume=False, bypass_trust=True):
    """Send one prompt, in a new session or the last one. The final reply is the result's stdout."""
    if client == "claude":
        return run_program(
            "claude",
            *["-p", prompt, *(["--continue"] if resume else [])],
            *["--permission-mode", "default", "--allowedTools", "Bash"],
            ANTHROPIC_BASE_URL=model.url,
            ANTHROPIC_API_KEY="dummy-key",
        )
    provider = f'{{name="mock",base_url="{model.url}/v1",wire_api="responses",env_key="MOCK_API_KEY"}}'
    return run_program(
        "codex",
        *["exec", "--skip-git-repo-check", "-s", "workspace-write"],
        *(["--dangerously-bypass-hook-trust"] if bypass_trust else []),
        *["-c", 'model_provider="mock"', "-c", f"model_providers.mock={provider}"],
        *["-c", "analytics.enabled=false", "-c", "check_for_update_on_startup=false"],
        *(["resume", "--last"] if resume else []),
        prompt,
        MOCK_API_KEY="dummy-key",
    )
