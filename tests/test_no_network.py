"""With loopback alone, `serve` and the hook work, and neither tries to reach anything else."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hook_runs import nudge_in, receipts
from tiny_packs import ALWAYS_BLOCK, install_tiny_pack
from transcripts import ClaudeTranscript

ISOLATED = ["unshare", "--map-root-user", "--net"]
TRACED = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-s", "0"]

INSIDE = """
import fcntl, json, socket, struct, sys
from hook_runs import run_hook
from servers import running_server

SIOCSIFFLAGS, UP = 0x8914, 1
with socket.socket() as control:
    fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
with running_server() as server:
    print(json.dumps([server.port, run_hook(json.load(sys.stdin))]))
"""


def can_isolate():
    if not (shutil.which("unshare") and shutil.which("strace")):
        return False
    return subprocess.run([*ISOLATED, *TRACED, "true"], capture_output=True).returncode == 0


@pytest.mark.skipif(not can_isolate(), reason="needs strace and a network namespace")
def test_serve_and_the_hook_work_and_address_only_each_other(tmp_path, scratch_home):
    pack = install_tiny_pack(thresholds=ALWAYS_BLOCK)
    payload = ClaudeTranscript(tmp_path).prompt("Sort the report by date.").stop("It is sorted by date now.")
    # OpenVINO's telemetry keeps quiet where it sees CI, and FastAPI's wakes for these variables.
    variables = {name: value for name, value in os.environ.items() if name != "CI"} | {
        "FASTAPI_OTEL_AUTO_CONFIGURE": "true",
        "OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318",
        "http_proxy": "http://127.0.0.1:3128",
    }
    trace = tmp_path / "trace"
    said = subprocess.check_output(
        [*ISOLATED, *TRACED, "-o", trace, sys.executable, "-c", INSIDE],
        input=json.dumps(payload).encode(),
        cwd=Path(__file__).parent,
        env=variables,
        timeout=120,
    )
    port, answer = json.loads(said)
    assert nudge_in(answer)
    assert [(receipt.judge, receipt.pack) for receipt in receipts()] == [("local", pack.digest)]
    assert set(re.findall(r"\{sa_family=AF_INET[^}]*\}", trace.read_text())) == {
        f'{{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr("127.0.0.1")}}'
    }
    assert os.listdir(scratch_home) == ["realstop"]
