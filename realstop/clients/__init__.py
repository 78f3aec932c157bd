"""Adapters from Claude Code's and Codex's transcripts to Stops."""

import os
from collections.abc import Iterator

from realstop.clients.conversation import Conversation, PastTurn

__all__ = ["PastTurn", "iter_turns", "new_conversation"]


def new_conversation(client: str, keep_past: bool = False) -> Conversation:
    if client == "codex":
        from realstop.clients.codex import CodexConversation

        return CodexConversation(keep_past)
    from realstop.clients.claude import ClaudeConversation

    return ClaudeConversation(keep_past)


def iter_turns(path: str | os.PathLike[str]) -> Iterator[PastTurn]:
    """Stream the stops of either client's transcript, oldest first.

    Damaged lines, subagents and interrupted turns are passed over. Raises OSError, or RealStopError for a
    file of another kind.
    """
    from realstop.clients.history import read_history

    return read_history(path)
