"""What the `evidence` pack's encoder reads: three short passages, each encoded alone."""

import re

from tokenizers import Tokenizer

from realstop.evidence import Evidence
from realstop.evidence.calls import is_edit, is_shell
from realstop.evidence.phrases import plain, stems
from realstop.stop import ToolCall

PASSAGES = ("owner", "reply", "calls")
MAX_TOKENS = 128
_SHORT_REQUEST, _TERSE_REQUEST = 160, 60
FEW_CALLS = 6

_NOISE = (
    (re.compile(r"https?://\S+"), "URL"),
    (re.compile(r"(?<![\w.@~/-])[\w.@~-]*(?:/[\w.@~-]+){2,}/(?=\w)"), ""),  # the folders of a long path
    (re.compile(r"[-─═=_|#:]{3,}|\[(?:MASK|CLS|SEP|PAD|UNK)\]|[★|#]"), " "),
    (re.compile(r"\s+"), " "),
)


def _tidy(text: str) -> str:
    # Long code blocks cost many tokens and say little; a short one is often a command for the owner.
    pieces = text.split("```")
    text = plain(
        " ".join(piece if at % 2 == 0 or len(piece) < 120 else "(code)" for at, piece in enumerate(pieces))
    )
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    return text.strip()


class PassageWriter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        vocabulary = tokenizer.get_added_tokens_decoder()
        marks = {token.content: number for number, token in vocabulary.items()}
        self._open, self._close = marks["[CLS]"], marks["[SEP]"]
        self._cut = self._ids("…")

    def write(self, evidence: Evidence) -> tuple[tuple[int, ...], ...]:
        passages = (self._owner(evidence), self._reply(evidence), self._calls(evidence))
        return tuple((self._open, *ids[-(MAX_TOKENS - 2) :], self._close) for ids in passages)

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(f" {text}", add_special_tokens=False).ids)

    def _ends(self, text: str, head: int, tail: int) -> list[int]:
        ids = self._ids(_tidy(text))
        return ids if len(ids) <= head + tail + 1 else ids[:head] + self._cut + ids[len(ids) - tail :]

    def _owner(self, evidence: Evidence) -> list[int]:
        stop, request = evidence.stop, evidence.request
        ids: list[int] = []
        if stop.earlier_requests and len(request.text) < _TERSE_REQUEST:
            ids += self._ids("Earlier:") + self._ends(stop.earlier_requests[-1], 26, 0)
        if stop.previous_reply and len(request.text) < _SHORT_REQUEST:
            ids += self._ids("Agent:") + self._ends(stop.previous_reply, 0, 30)
        if stop.standing_approval:
            ids += self._ids("Standing approval:") + self._ends(_relevant_approval(evidence), 36, 0)
        return ids + self._ids("Request:") + self._ends(stop.request, 52, 28)

    def _reply(self, evidence: Evidence) -> list[int]:
        return self._ends(evidence.stop.reply, 24, 88)

    def _calls(self, evidence: Evidence) -> list[int]:
        calls = evidence.calls
        if not calls.all:
            return self._ids("No tool calls")
        # In a long turn the facts say more than a few calls would.
        shown = calls.all[-3:] if len(calls.all) <= FEW_CALLS else (calls.last_failure or calls.all[-1],)
        return [token for call in shown for token in self._call(call, last=call is shown[-1])]

    def _call(self, call: ToolCall, last: bool) -> list[int]:
        failed = bool(call.exit_code) or call.denied
        kind = "Edit" if is_edit(call) else "Run" if is_shell(call) else call.tool[:24]
        ids = self._ids(kind) + self._ends(call.input, 11, 0)
        if kind == "Edit":
            return ids
        return (
            ids
            + self._ids("failed:" if failed else "gave:")
            + self._ends(call.output_excerpt, *((14, 16) if last or failed else (8, 8)))
        )


def _relevant_approval(evidence: Evidence) -> str:
    """Of several approvals, one a line, those that share most words with what is left come first."""
    lines = (evidence.stop.standing_approval or "").splitlines()
    return " ".join(sorted(lines, key=lambda line: -len(stems(line) & evidence.step_stems)))
