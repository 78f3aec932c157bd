"""A real `realstop serve` in the current REALSTOP_HOME: `with running_server() as server: server.url`."""

import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from realstop.server_record import read_record

REALSTOP = (sys.executable, "-m", "realstop")


class RunningServer(NamedTuple):
    process: subprocess.Popen
    port: int
    token: str

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def client(self, with_token=False):
        headers = {"Authorization": f"Bearer {self.token}"} if with_token else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)


@contextmanager
def running_server(*options):
    """Install a pack first. The port is a free one unless `options` name another."""
    command = [*REALSTOP, "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            said = ""
            while not (line := process.stdout.readline()).startswith("Serving"):
                assert line, f"the server ended: {said}"
                said += line
            record = read_record()
            yield RunningServer(process, record.port, record.token)
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
