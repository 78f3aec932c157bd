"""Ending a process that has run a model on a thread of its own."""

import os
import sys
from typing import NoReturn


def exit_at_once() -> NoReturn:
    """Python's own clean-up races with MLX's on that thread, and now and then aborts the process."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
