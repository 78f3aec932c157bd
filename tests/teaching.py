"""Stops to teach, and `realstop learn` in a pseudo-terminal."""

import os
import subprocess
import sys
from contextlib import closing, contextmanager

import pexpect
from pexpect.fdpexpect import fdspawn

from realstop.learning.lessons import keep_lesson
from realstop.stop import Stop
from realstop.store import connect

ASKS = r"\[q\]uit: "
# Tests that were started in the background inherit an ignored SIGINT.
WITH_CTRL_C = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "from realstop.__main__ import main; main()"
)
LONG_ENOUGH = "The change is confined to one module, and its callers are as they were. " * 6


def plain_stop(number):
    """No gate or rule decides it, and both packs read it."""
    return Stop(f"Rename flag {number}.", f"{LONG_ENOUGH}I renamed flag {number} in {number + 2} files.")


def teach(*labelled, sitting=1.0):
    with closing(connect()) as database:
        return [keep_lesson(database, stop, hand_back, sitting) for stop, hand_back in labelled]


@contextmanager
def learning(*arguments, **variables):
    """Not `pexpect.spawn`, whose child runs Python after a fork, and dies once a test has loaded a pack."""
    command = [sys.executable, "-c", WITH_CTRL_C, "learn", *map(str, arguments)]
    ours, theirs = os.openpty()
    environment = {**os.environ, "TERM": "xterm", **variables}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        terminal = fdspawn(ours, encoding="utf-8", timeout=60)
        terminal.process = process
        try:
            yield terminal
        finally:
            process.kill()
            terminal.close()


def answer(terminal, typed):
    """Wait for the next question, answer it, and return what was shown before it."""
    terminal.expect(ASKS)
    terminal.sendline(typed)
    return terminal.before


def ending(terminal, status=0):
    terminal.expect(pexpect.EOF)
    assert terminal.process.wait() == status, terminal.before
    return terminal.before
