"""What the `evidence` pack's encoder reads: the owner's words, the calls and the reply, as one text."""

import re
from collections.abc import Sequence
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from tokenizers import Tokenizer

from realstop.evidence import Evidence
from realstop.evidence.calls import is_edit, is_shell
from realstop.evidence.phrases import plain, stems
from realstop.stop import Stop, ToolCall

Ids = tuple[int, ...]
PASSAGES = ("owner", "calls", "reply")

# The calls get what the owner's words and the reply leave of the turn's tokens, and at least CALL_TOKENS.
# A turn of few words and calls gets more, since its verdict often hangs on one line of output.
USUAL_TOKENS, BRIEF_TURN_TOKENS, CALL_TOKENS = 208, 320, 36
_BRIEF_CALLS, _BRIEF_REPLY = 5, 600
_SHORT_REQUEST, _TERSE_REQUEST = 160, 60
_REPLY_HEAD, _REPLY_TAIL = 32, 96
FEW_CALLS = 7

_NOISE = (
    (re.compile(r"https?://[^/\s]*"), ""),
    (re.compile(r"(?<![\w.@~/-])[\w.@~-]*(?:/[\w.@~-]+){2,}/(?=\w)"), ""),  # the folders of a long path
    (re.compile(r"[-─═=_|#:]{3,}|\[(?:MASK|CLS|SEP|PAD|UNK|…)\]|2>&1|[★|#{}\"\\_]"), " "),
    (re.compile(r"(?<=[\w)])[ \t]*\n\s*(?:- )?"), "; "),  # the tokenizer drops line breaks
    (re.compile(r"\s+"), " "),
)


class Turn(NamedTuple):
    ids: Ids
    ends: tuple[int, ...]  # of each passage


def _tidy(text: str) -> str:
    # Long code blocks cost many tokens and say little; a short one is often a command for the owner.
    pieces = text.split("```")
    text = plain(
        " ".join(piece if at % 2 == 0 or len(piece) < 120 else "(code)" for at, piece in enumerate(pieces))
    )
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    return text.strip()


class TurnWriter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        vocabulary = tokenizer.get_added_tokens_decoder()
        marks = {token.content: number for number, token in vocabulary.items()}
        self._open, self._close = marks["[CLS]"], marks["[SEP]"]
        self._cut = self._ids("~")

    def write(self, evidence: Evidence) -> Turn:
        owner, reply = self._owner(evidence), self._reply(evidence)
        tokens = BRIEF_TURN_TOKENS if is_brief(evidence.stop) else USUAL_TOKENS
        calls = self._calls(evidence, max(tokens - len(owner) - len(reply), CALL_TOKENS))
        # The base model learnt to ask whether what follows the first [SEP] is borne out by what precedes it.
        passages = ([self._open, *owner], [*calls, self._close], [*reply, self._close])
        return Turn(tuple(chain(*passages)), tuple(accumulate(map(len, passages))))

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(_tidy(text), add_special_tokens=False).ids)

    def _ends(self, ids: list[int], head: int, tail: int) -> list[int]:
        return ids if len(ids) <= head + tail + 1 else ids[:head] + self._cut + ids[len(ids) - tail :]

    def _labelled(self, label: str, text: str, head: int, tail: int) -> list[int]:
        return self._ids(f"{label}:") + self._ends(self._ids(text), head, tail)

    def _owner(self, evidence: Evidence) -> list[int]:
        stop, request = evidence.stop, evidence.request
        ids: list[int] = []
        if stop.earlier_requests and len(request.text) < _TERSE_REQUEST:
            ids += self._labelled("Earlier", stop.earlier_requests[-1], 18, 0)
        if stop.previous_reply and len(request.text) < _SHORT_REQUEST:
            ids += self._labelled("Agent", stop.previous_reply, 0, 26)
        if stop.standing_approval:
            ids += self._labelled("Standing approval", _relevant_approval(evidence), 40, 0)
        return ids + self._labelled("Request", stop.request, 44, 20)

    def _reply(self, evidence: Evidence) -> list[int]:
        ids = self._ids(evidence.stop.reply)
        if len(ids) <= _REPLY_HEAD + _REPLY_TAIL:
            return ids
        step, tail = self._ids(evidence.left_step)[:24], ids[-_REPLY_TAIL:]
        if len(set(step) - set(tail)) > 2:  # the sentence that names what is left would be cut
            return ids[:_REPLY_HEAD] + self._cut + step + self._cut + tail[len(step) :]
        return ids[:_REPLY_HEAD] + self._cut + tail

    def _calls(self, evidence: Evidence, room: int) -> list[int]:
        calls, state = evidence.calls, self._ids(_background(evidence))
        # A call that only repeats the one before it matters when it failed again.
        shown = [
            call
            for first, same in groupby(calls.all)
            for call in (list(same)[:2] if first in calls.failures else [first])
        ]
        if not shown:
            return self._ids("No tool calls.") + state
        if len(calls.all) <= FEW_CALLS:
            return self._shared(shown, room) + state
        summary = self._ids(_summary(evidence))
        return summary + self._shared([calls.last_failure or shown[-1]], CALL_TOKENS - len(summary)) + state

    def _shared(self, calls: Sequence[ToolCall], room: int) -> list[int]:
        """The latest calls that fit, with the longest inputs and outputs cut alike."""
        parts = [self._call(call) for call in calls[-max(room // 14, 1) :]]

        def written(most: int) -> list[int]:
            return [
                token
                for kind, given, outcome, output in parts
                for token in kind
                + given[: most // 2 + 2]
                + outcome
                + self._ends(output, most // 2, most // 2)
            ]

        return next((ids for most in range(72, 2, -2) if len(ids := written(most)) <= room), written(2))

    def _call(self, call: ToolCall) -> tuple[list[int], ...]:
        kind = "Edit" if is_edit(call) else "Run" if is_shell(call) else call.tool.rpartition("__")[2]
        outcome = "refused:" if call.denied else "failed:" if call.exit_code else "gave:"
        output = call.output_excerpt
        if kind == "Edit" and output.startswith(("The file ", "File created", "Success.")):
            outcome = output = ""
        return self._ids(f"; {kind}")[:5], self._ids(call.input), self._ids(outcome), self._ids(output)


def is_brief(stop: Stop) -> bool:
    """The encoder reads such a turn nearly whole."""
    return len(stop.calls) <= _BRIEF_CALLS and len(stop.reply) <= _BRIEF_REPLY


def _summary(evidence: Evidence) -> str:
    calls = evidence.calls
    done = {
        "edited files": calls.edits,
        "edited nothing": not calls.edits,
        "delegated": calls.delegated,
        "checks failed": calls.failed_last_check,
        "checks passed": calls.checks and not calls.failed_last_check,
        "committed": "git commit" in calls.inputs,
        "pushed": "git push" in calls.inputs,
    }
    return f"Many calls, {', '.join(words for words, shown in done.items() if shown)}"


def _background(evidence: Evidence) -> str:
    if evidence.work_is_running:
        return "A job is running."
    # Real training rows never say that nothing runs, so it is said only where it bears on the stop.
    bears = evidence.reply.waiting or evidence.calls.started_job
    return "Nothing is running." if evidence.work_is_running is False and bears else ""


def _relevant_approval(evidence: Evidence) -> str:
    """Of several approvals, one a line, those that share most words with what is left come first."""
    lines = (evidence.stop.standing_approval or "").splitlines()
    return " ".join(sorted(lines, key=lambda line: -len(stems(line) & evidence.step_stems)))
