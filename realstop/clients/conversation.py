"""What a transcript says, in no client's terms. Each adapter feeds one of these, oldest record first."""

from collections import deque
from typing import NamedTuple

from realstop.clients.records import Record
from realstop.stop import MAX_CALLS, MAX_EARLIER_REQUESTS, Stop, ToolCall
from realstop.text import cut

# What a glance at a line's raw bytes suggests. It only decides whether the line is worth parsing.
NOISE, CALL, RESULT, TEXT, NEEDED, NEEDED_CALL = range(6)
# What a record does to the owner's turn.
OPENS, WITHDRAWS, CONTINUES = range(3)

FINISHED_TODO = ("completed", "deleted", "cancelled")


class Aftermath:
    """What the owner did once a stop was sent back. It is filled in as the rest of the turn is read."""

    def __init__(self) -> None:
        self.interrupted = False
        self.next_prompt = ""


class PastTurn(NamedTuple):
    """A point where the agent stopped. A turn that was woken or sent back has several."""

    stop: Stop  # bounded
    next_prompt: str | None  # what the owner typed in answer to this stop
    time: float | None  # seconds since the epoch
    session: str
    cwd: str
    client: str  # "claude" or "codex"
    aftermath: Aftermath | None = None  # set where a hook sent this stop back


class Call:
    """A tool call, whose result may come later or never."""

    __slots__ = ("denied", "exit_code", "input", "key", "output", "tool")

    def __init__(self, key: str, tool: str, tool_input: str) -> None:
        self.key, self.tool, self.input = key, tool, tool_input
        self.exit_code: int | None = None
        self.output = ""
        self.denied = False

    def finish(self, exit_code: int | None, output: str, denied: bool = False) -> None:
        self.exit_code, self.output, self.denied = exit_code, cut(output.strip(), 500, 500), denied


class Turn:
    """One request of the owner's, and all that the agent did about it."""

    def __init__(self, words: list[str], turn_id: str, plan_mode: bool) -> None:
        self.words = words  # the request, then whatever else the owner said
        self.id = turn_id
        self.plan_mode = plan_mode
        self.previous_reply = ""
        self.texts: list[str] = []  # what the agent has said since its last call
        self.calls: deque[Call] = deque(maxlen=MAX_CALLS)
        self.call_count = 0
        self.calls_at_nudge: int | None = None
        self.aftermath = Aftermath()
        self.woken = False
        self.interrupted = False
        self.todos: dict[str, tuple[str, str]] = {}  # id -> text, status
        self.jobs: dict[str, str] = {}  # id -> command, of work started and not seen to end


class Conversation:
    client = ""

    def __init__(self, keep_past: bool = False) -> None:
        self.turn = Turn([], "", False)
        # A prompt opens a turn only once the agent answers: a local command or a hook may swallow it.
        self.typed: Turn | None = None
        self.earlier: deque[str] = deque(maxlen=MAX_EARLIER_REQUESTS)
        self.past: list[PastTurn] | None = [] if keep_past else None
        self.session = self.cwd = self.version = self.replied_at = ""
        self.prompt_id = ""  # the client's id for its latest turn, whoever prompted it
        self.headless = False  # the last reply is the whole of what the owner will see

    def glance(self, line: bytes) -> int:
        raise NotImplementedError

    def boundary(self, record: Record) -> int:
        raise NotImplementedError

    def read(self, record: Record) -> None:
        raise NotImplementedError

    def current(self) -> Turn:
        """The turn that the agent is working on."""
        if typed := self.typed:
            ended = self.turn
            self.note_stop("\n\n".join(typed.words))
            if ended.words:
                self.earlier.append("\n\n".join(ended.words))
            idle = not ended.texts and not ended.call_count
            typed.previous_reply = ended.previous_reply if idle else "\n\n".join(ended.texts)
            self.turn, self.typed = typed, None
        return self.turn

    def prompt(self, text: str, turn_id: str, plan_mode: bool) -> None:
        self.current()
        self.typed = Turn([text], turn_id, plan_mode)

    def say(self, text: str, timestamp: str) -> None:
        self.current().texts.append(text)
        self.replied_at = timestamp

    def call(self, key: str, tool: str, tool_input: str) -> Call:
        call = Call(key, tool, tool_input)
        self.count_calls(1)
        self.turn.calls.append(call)
        return call

    def count_calls(self, count: int) -> None:
        turn = self.current()
        turn.call_count += count
        turn.texts.clear()
        turn.interrupted = False

    def resume(self, sent_back: bool = False) -> Turn:
        """The agent had stopped, and something other than its owner has set it going again."""
        turn = self.current()
        self.note_stop(None, sent_back)
        turn.texts.clear()
        turn.interrupted = False
        return turn

    def nudge(self) -> None:
        turn = self.resume(sent_back=True)
        turn.calls_at_nudge = turn.call_count

    def note_stop(self, next_prompt: str | None, sent_back: bool = False) -> None:
        turn = self.turn
        turn.aftermath.interrupted, turn.aftermath.next_prompt = turn.interrupted, next_prompt or ""
        if self.past is not None and turn.words and turn.texts and not turn.interrupted:
            stop = self.stop("\n\n".join(turn.texts)).bounded()
            time = _epoch_seconds(self.replied_at)
            after = turn.aftermath if sent_back else None
            self.past.append(PastTurn(stop, next_prompt, time, self.session, self.cwd, self.client, after))

    def stop(self, reply: str) -> Stop:
        turn = self.turn
        return Stop(
            request="\n\n".join(turn.words),
            reply=reply,
            earlier_requests=tuple(self.earlier),
            previous_reply=turn.previous_reply,
            plan_mode=turn.plan_mode,
            tool_count=turn.call_count,
            background_running=True if turn.jobs else None,
            calls=tuple(ToolCall(c.tool, c.input, c.exit_code, c.output, c.denied) for c in turn.calls),
            background_jobs=tuple(turn.jobs.values()),
            open_todos=tuple(text for text, status in turn.todos.values() if status not in FINISHED_TODO),
        )


def _epoch_seconds(timestamp: str) -> float | None:
    from datetime import datetime

    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except (ValueError, OverflowError):
        return None
