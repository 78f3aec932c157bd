"""Telling an agent's shell from the owner's. It keeps an agent from slipping, and is no security boundary."""

import os

from realstop.errors import RealStopError

# What the clients set for the commands that they run. Owners set CLAUDE_CONFIG_DIR and CODEX_HOME themselves.
AGENT_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_CI",
)


def agent_variable() -> str | None:
    """The variable that shows this process to be an agent's, if one does."""
    return next((name for name in AGENT_VARIABLES if os.environ.get(name)), None)


def refuse_agent(action: str) -> None:
    """Raise RealStopError in an agent's environment. `action` completes "Only the owner may ..."."""
    if variable := agent_variable():
        raise RealStopError(
            f"Only the owner may {action}, and this is an agent's environment ({variable} is set). "
            "The owner can run the command in a terminal of their own."
        )
