"""Starting, stopping and keeping the server."""

import json
import os
import plistlib
import shutil
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from servers import REALSTOP, running_server
from tiny_packs import install_tiny_pack

from realstop import service, service_managers
from realstop.cli import cli
from realstop.errors import RealStopError
from realstop.home import home_dir, home_path
from realstop.judges.local import find_server
from realstop.service_managers import Launchd, Systemd

AWKWARD = 'Zoë O\'Neil & "co" <100%h> $HOME \\n'

# Stands in for systemctl and launchctl: it logs its arguments, and runs the job as its file says.
FAKE_MANAGER = r"""
import json, os, plistlib, shlex, subprocess, sys
from pathlib import Path

words = sys.argv[1:]
with open(Path.home() / "calls", "a") as calls:
    print(json.dumps(words), file=calls)
if os.environ.get("MANAGER_FAILS_AT") in words:
    sys.exit("Failed to connect to bus")
if "restart" in words:
    lines = (Path.home() / ".config/systemd/user" / words[-1]).read_text().replace("%%", "%").splitlines()
    unit = dict(line.split("=", 1) for line in lines if "=" in line)
    command = shlex.split(unit["ExecStart"].replace("$$", "$"))
    variables, log = dict([shlex.split(unit["Environment"])[0].split("=", 1)]), os.devnull
elif "bootstrap" in words:
    job = plistlib.loads(Path(words[-1]).read_bytes())
    command, variables, log = job["ProgramArguments"], job["EnvironmentVariables"], job["StandardErrorPath"]
else:
    sys.exit(0)
if not os.environ.get("MANAGER_IS_IDLE"):
    with open(log, "a") as output:
        subprocess.Popen(command, env=variables | {"HOME": str(Path.home())}, stdout=output, stderr=output)
"""


@pytest.fixture(autouse=True)
def manager_calls(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "manager.py").write_text(FAKE_MANAGER)
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{folder}/manager.py" "$@"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    yield lambda: [json.loads(line) for line in (Path.home() / "calls").read_text().splitlines()]
    service.stop()


def serve(*options):
    return CliRunner().invoke(cli, ["serve", *options])


def failed_start(*options):
    ended = subprocess.run([*REALSTOP, "serve", *options], capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    return ended.stderr


def test_a_second_serve_names_the_first_and_a_start_after_kill_9_works():
    install_tiny_pack()
    with running_server() as first:
        assert stat.S_IMODE(os.stat(home_path("server.json")).st_mode) == 0o600
        said = failed_start("--port", "0")
        assert f"already serving the evidence pack on {first.url}" in said
        assert f"process {first.process.pid}" in said
        assert find_server().pid == first.process.pid
        first.process.kill()
    assert find_server() is None

    with running_server("--port", str(first.port)) as second:
        assert (find_server().pid, second.port) == (second.process.pid, first.port)
        assert second.token != first.token
        assert serve("--stop").output == "Stopped the server.\n"
        assert second.process.wait(30) == 0
    assert not os.path.exists(home_path("server.json"))
    assert serve("--stop").output == "No server is running.\n"


def test_a_taken_port_is_named():
    install_tiny_pack()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"port {port}: another program has taken it" in failed_start("--port", port)
        assert f"port {port}: another program has taken it" in serve("--keep", "--port", port).output
    assert not service.is_kept()


def test_a_changed_byte_stops_serve_with_the_files_name():
    head = install_tiny_pack().folder / "head.safetensors"
    data = bytearray(head.read_bytes())
    data[-1] ^= 1
    head.write_bytes(data)
    assert str(head) in failed_start("--port", "0")
    assert str(head) in serve("--keep", "--port", "0").output
    assert not service.is_kept()


@pytest.mark.parametrize(("manager", "removal"), [(Systemd, "disable"), (Launchd, "bootout")])
def test_keep_restart_and_stop_in_an_awkward_home(manager, removal, manager_calls, tmp_path, monkeypatch):
    monkeypatch.setenv("REALSTOP_HOME", str(tmp_path / AWKWARD))
    monkeypatch.setattr(service, "service_manager", lambda: manager("realstop"))
    install_tiny_pack("decisiontune")
    assert not service.restart_if_kept()

    kept = serve("--keep", "--port", "0", "--pack", "decisiontune")
    first = find_server()
    assert f"Serving the decisiontune pack on {first.url}" in kept.output
    assert service.is_kept()

    upgraded = install_tiny_pack("decisiontune", seed=1)
    job = service.service_path()
    job.write_bytes(job.read_bytes().replace(sys.executable.encode(), b"/an/older/python"))
    assert service.restart_if_kept()
    assert find_server().digest == upgraded.digest != first.digest

    calls_before = len(manager_calls())
    assert "no longer start at login" in serve("--stop").output
    assert removal in manager_calls()[calls_before]
    assert (service.is_kept(), find_server()) == (False, None)


@pytest.mark.parametrize("step", ["daemon-reload", "enable"])
def test_a_manager_that_fails_leaves_no_unit(step, monkeypatch):
    monkeypatch.setattr(service, "service_manager", lambda: Systemd("realstop"))
    monkeypatch.setenv("MANAGER_FAILS_AT", step)
    install_tiny_pack()
    result = serve("--keep", "--port", "0")
    assert (result.exit_code, "Failed to connect to bus" in result.output) == (1, True)
    assert not service.is_kept()


def test_a_kept_server_that_fails_says_why_and_the_earlier_job_returns(monkeypatch):
    install_tiny_pack()
    with monkeypatch.context() as idle:
        idle.setenv("MANAGER_IS_IDLE", "1")
        idle.setattr(service, "LAUNCH_SECONDS", 0)
        assert "has not answered yet" in serve("--keep", "--port", "0").output
    earlier = service.service_path().read_bytes()

    install_tiny_pack("decisiontune-1.0")
    with pytest.raises(RealStopError, match=r"did not start: .* cannot judge stops"):
        service.keep(0, pack="decisiontune-1.0")
    assert service.service_path().read_bytes() == earlier
    assert find_server().pack == "evidence"


def test_each_home_has_its_own_job_and_a_mac_has_launchd(monkeypatch, tmp_path):
    first = service.service_path()
    monkeypatch.setenv("REALSTOP_HOME", str(tmp_path / "second"))
    assert service.service_path() != first
    with monkeypatch.context() as mac:
        mac.setattr(service_managers.sys, "platform", "darwin")
        job = plistlib.loads(service_managers.service_manager().render([f"/{AWKWARD}/python"]))
        assert service.service_path() == Path.home() / f"Library/LaunchAgents/{job['Label']}.plist"
    assert job["ProgramArguments"] == [f"/{AWKWARD}/python"]
    assert job["EnvironmentVariables"] == {"REALSTOP_HOME": home_dir()}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_itself_reads_awkward_paths_from_the_unit(tmp_path, monkeypatch):
    monkeypatch.setenv("REALSTOP_HOME", str(tmp_path / AWKWARD))
    unit = tmp_path / "realstop.service"
    unit.write_bytes(Systemd("realstop").render([f"/{AWKWARD}\nRestart=no/python", "serve"]))
    command = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", str(unit)]
    verified = subprocess.run(command, capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")

    dump = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    )
    assert f"Environment: REALSTOP_HOME={home_dir()}\n" in dump.stdout
    assert "<100%h>" in next(line for line in dump.stdout.splitlines() if "Command Line" in line)
