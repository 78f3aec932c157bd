"""The wheel and install.sh give a RealStop that works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
import servers
from installing import ROOT, commands, is_sent_back, run_hook, settings_file, snapshot, tiny_pack_options

from realstop.home import home_dir

PACKAGES = {"realstop": "realstop", "server": "realstop_server", "model_pack": "realstop_pack"}
EXAMPLES = ROOT / "examples/turns.jsonl"


def run(*command, status=0, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=Path.home(),
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def copy_of_the_source(folder):
    for part in (*PACKAGES, "plugin", "examples"):
        ignored = shutil.ignore_patterns("__pycache__", "runs", "corpus", "labels")
        shutil.copytree(ROOT / part, folder / part, symlinks=True, ignore=ignored)
    for part in ("pyproject.toml", "hashes.json", "README.md", "LICENSE"):
        shutil.copy(ROOT / part, folder)
    return folder


def test_the_wheel_is_complete_and_works_away_from_the_checkout(tmp_path, monkeypatch):
    source, pip = copy_of_the_source(tmp_path / "source"), (sys.executable, "-m", "pip")
    wanted = {
        f"{PACKAGES[folder]}/{path.relative_to(source / folder)}"
        for folder in ("realstop", "server")
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    run(*pip, "wheel", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert wanted <= set(archive.namelist())
        assert all(name.startswith("realstop") for name in archive.namelist())
    shutil.rmtree(source)

    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    run(*pip, "--python", environment / "bin/python", "install", "--no-deps", "--no-index", wheel)
    # The libraries are borrowed, without the .pth files beside them that lead to the checkout.
    (site,) = environment.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    program = environment / "bin/realstop"
    run(program, "setup", "--yes", "--client", "claude", *tiny_pack_options(tmp_path / "pack"))
    assert str(site) in Path(home_dir(), "realstop-hook").read_text()
    monkeypatch.setattr(servers, "REALSTOP", (program,))
    with servers.running_server():
        assert "a turn was scored" in run(program, "doctor")
        assert is_sent_back(run_hook(*commands(settings_file())))


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        ((), {"PYTHON": "false"}, "not Python 3.11 or later"),
        (("--demo", "/no/such/folder"), {}, "/no/such/folder is n"),
        (("--judge", "rules"), {"REALSTOP_SOURCE": "/no/such/folder"}, "/no/such/folder is n"),
        (("--dry-run",), {}, "always installs"),
    ],
)
def test_install_sh_refuses_before_it_writes(arguments, variables, cause):
    assert cause in run(
        "sh", ROOT / "install.sh", *arguments, status=1, **{"PYTHON": sys.executable} | variables
    )
    assert snapshot(Path.home()) == {}


@pytest.mark.real_pack
def test_install_sh_runs_the_demo_then_upgrades_from_a_git_url(tmp_path, monkeypatch):
    monkeypatch.setenv("REALSTOP_HOME", str(Path.home() / "Zoë O'Neil/App Support"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    output = run("sh", ROOT / "install.sh", "--demo", PYTHON=sys.executable)
    verdicts = [json.loads(line) for line in output.splitlines() if line.startswith('{"id"')]
    assert len(verdicts) == len(EXAMPLES.read_text().splitlines())
    assert {verdict["decision"] for verdict in verdicts} == {"allow", "block"}
    assert any(verdict["judge"] == "local" and 0 < verdict["p"] < 1 for verdict in verdicts)
    assert not settings_file().parent.exists() and not settings_file("codex").parent.exists()

    source = copy_of_the_source(tmp_path / "source")
    (source / "realstop/added_by_the_upgrade.py").touch()
    git = ("git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for words in (("init",), ("add", "."), ("commit", "-m", "Upgrade")):
        run(*git, *words)
    run("sh", ROOT / "install.sh", source.as_uri(), "--yes", "--client", "claude", PYTHON=sys.executable)
    assert list(Path(home_dir()).glob("realstop-env/lib/*/site-packages/realstop/added_by_the_upgrade.py"))
    assert is_sent_back(run_hook(*commands(settings_file())))

    link = Path.home() / ".local/bin/realstop"
    run(link, "uninstall", "--yes", "--purge")
    assert not os.path.lexists(link) and not os.path.exists(home_dir())
