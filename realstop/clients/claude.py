"""Claude Code's transcripts."""

import re

from realstop.clients.conversation import (
    CALL,
    CONTINUES,
    NEEDED,
    NEEDED_CALL,
    NOISE,
    OPENS,
    RESULT,
    TEXT,
    WITHDRAWS,
    Conversation,
)
from realstop.clients.records import Record, as_record, as_records, as_text, bare_input, text_parts

# Bookkeeping, which holds copies of messages, puts its type first.
TYPE_FIRST = b'{"type":"'
SPOKEN = (b'{"type":"user"', b'{"type":"assistant"', b'{"type":"attachment"')
BLOCK_TYPE = re.compile(rb'"type": ?"(?:tool_(use|result)|thinking)"')
NEEDED_TOOL = re.compile(rb'"(?:TodoWrite|TaskUpdate|AskUserQuestion)"')
HEAD_BYTES = 600
SMALL_RESULT_BYTES = 32_000  # the owner's answers and new tasks come in results smaller than this

NOT_PROMPTS = ("<local-command-", "<bash-", "[Request interrupted by user")
INJECTED = ("<system-reminder>", "<ide_opened_file>", "<ide_selection>")
# Releases before `toolDenialKind` tell a refusal only by its words.
REFUSALS = (
    "Permission to use ",
    "The user doesn't want to ",
    "Claude requested permissions ",
    "PreToolUse:",
    "This command requires approval",
)


class ClaudeConversation(Conversation):
    client = "claude"

    def glance(self, line: bytes) -> int:
        if line.startswith(TYPE_FIRST) and not line.startswith(SPOKEN):
            return NOISE
        block = BLOCK_TYPE.search(line, 0, HEAD_BYTES)
        if block is None:
            if b'"assistant"' in line:
                return NEEDED_CALL if b'"tool_use"' in line and b'"input"' in line else TEXT
            wanted = b'"user"' in line or b'"queued_command"' in line or b'"hook_additional_context"' in line
            return NEEDED if wanted else NOISE
        if block[1] == b"use":
            return NEEDED_CALL if NEEDED_TOOL.search(line, block.start() - 60, block.end() + 80) else CALL
        if block[1] is None:
            return TEXT
        small = len(line) < SMALL_RESULT_BYTES
        if small and (b"userFeedback" in line or b"answers" in line or b"Task #" in line[:HEAD_BYTES]):
            return NEEDED
        return RESULT

    def boundary(self, record: Record) -> int:
        kind = _user_kind(record)[0]
        return OPENS if kind == "prompt" else WITHDRAWS if kind == "withdrawn" else CONTINUES

    def read(self, record: Record) -> None:
        kind = record.get("type")
        if kind not in ("user", "assistant", "attachment") or record.get("isSidechain"):
            return
        if kind == "user":
            self._read_user(record)
        elif kind == "assistant":
            self._read_assistant(record)
        else:
            self._read_attachment(as_record(record.get("attachment")))

    def _read_assistant(self, record: Record) -> None:
        self.current()
        self.session = as_text(record.get("sessionId")) or self.session
        self.cwd = as_text(record.get("cwd")) or self.cwd
        self.version = as_text(record.get("version")) or self.version
        self.headless = as_text(record.get("entrypoint")).startswith("sdk")
        content = as_record(record.get("message")).get("content")
        for block in [{"text": content}] if isinstance(content, str) else as_records(content):
            if block.get("type") == "tool_use":
                self._read_call(block)
            elif text := as_text(block.get("text")).strip():
                self.say(text, as_text(record.get("timestamp")))

    def _read_call(self, block: Record) -> None:
        tool, arguments, turn = as_text(block.get("name")), as_record(block.get("input")), self.turn
        shown = bare_input(arguments)
        if tool == "TodoWrite":
            todos = [
                (as_text(t.get("content")), as_text(t.get("status")))
                for t in as_records(arguments.get("todos"))
            ]
            turn.todos = {str(at): todo for at, todo in enumerate(todos)}
            shown = "; ".join(f"[{status}] {text}" for text, status in todos)
        elif tool == "TaskUpdate" and (task := str(arguments.get("taskId"))) in turn.todos:
            text, status = turn.todos[task]
            turn.todos[task] = (
                as_text(arguments.get("subject")) or text,
                as_text(arguments.get("status")) or status,
            )
        elif tool in ("TaskStop", "KillShell"):
            turn.jobs.pop(as_text(arguments.get("task_id") or arguments.get("shell_id")), None)
        self.call(as_text(block.get("id")), tool, shown)

    def _read_user(self, record: Record) -> None:
        self.prompt_id = as_text(record.get("promptId")) or self.prompt_id
        self.version = as_text(record.get("version")) or self.version
        kind, text = _user_kind(record)
        if kind == "results":
            for block in as_records(record["message"]["content"]):
                self._read_result(block, record)
        elif kind == "prompt":
            turn_id = as_text(record.get("promptId") or record.get("uuid"))
            self.prompt(_as_typed(text), turn_id, record.get("permissionMode") == "plan")
        elif kind == "withdrawn":
            self.typed = None
        elif kind == "meta" and self.typed and self.typed.words[0].startswith("/"):
            self.typed.words.append(text)  # the command's expanded body
        elif kind == "nudge":
            self.nudge()
        elif kind == "notification":
            self.resume().woken = True
            self._read_notification(text)
        elif text.startswith("[Request interrupted by user"):
            self.current().interrupted = True

    def _read_result(self, block: Record, record: Record) -> None:
        turn, details = self.current(), as_record(record.get("toolUseResult"))
        output = "\n".join(text_parts(block.get("content")))
        failed = bool(block.get("is_error"))
        denied = failed and (bool(record.get("toolDenialKind")) or output.startswith(REFUSALS))

        key = block.get("tool_use_id")
        call = next((call for call in reversed(turn.calls) if call.key == key), None)

        said = [record.get("userFeedback") or (output.partition("the user said:\n")[2] if denied else "")]
        if call and call.tool == "AskUserQuestion":
            said += as_record(details.get("answers")).values()
        if turn.words:
            turn.words += [words for each in said if (words := as_text(each).strip())]
        task = as_record(details.get("task"))
        if output.startswith("Task #") and (subject := as_text(task.get("subject"))):
            turn.todos.setdefault(str(task.get("id")), (subject, "pending"))

        if call is None:
            return
        call.finish(_exit_code(output) if failed else 0, output, denied)
        if job := as_text(
            details.get("backgroundTaskId") or (details.get("isAsync") and details.get("agentId"))
        ):
            turn.jobs[job] = call.input
        if call.tool in ("EnterPlanMode", "ExitPlanMode") and not failed:
            turn.plan_mode = call.tool == "EnterPlanMode"

    def _read_attachment(self, attachment: Record) -> None:
        kind = attachment.get("type")
        if kind == "hook_additional_context" and attachment.get("hookEvent") == "Stop":
            self.nudge()
        elif kind == "queued_command" and (text := "\n\n".join(text_parts(attachment.get("prompt")))):
            if _is_notification(attachment, text):
                self._read_notification(text)
            elif self.current().words:
                self.turn.words.append(text)

    def _read_notification(self, text: str) -> None:
        self.current().jobs.pop(_tag(text, "task-id"), None)
        text = text.replace(_tag(text, "output-file"), "").replace(_tag(text, "tool-use-id"), "")
        self.call("", "task-notification", "").finish(None, re.sub(r"</?[a-z_-]+>", " ", text))


def _user_kind(record: Record) -> tuple[str, str]:
    """Which of the many things that Claude Code files under "user" this is, and its text."""
    if record.get("type") != "user" or record.get("isSidechain") or record.get("isCompactSummary"):
        return "other", ""
    content = as_record(record.get("message")).get("content")
    block_types = [block.get("type") for block in as_records(content)]
    if "tool_result" in block_types:
        return "results", ""
    text = "\n\n".join(part for part in text_parts(content) if not _is_injected(part))
    if record.get("promptStopEndsTurn") or text.startswith(
        ("Operation stopped by hook", "<local-command-std")
    ):
        return "withdrawn", text
    if text.startswith("Stop hook feedback:"):
        return "nudge", text
    if _is_notification(record, text):
        return "notification", text
    if text.startswith(NOT_PROMPTS) or not (text or "image" in block_types):
        return "other", text
    return "meta" if record.get("isMeta") else "prompt", text or "[Image]"


def _is_injected(part: str) -> bool:
    return any(part.startswith(tag) and part.endswith("</" + tag[1:]) for tag in INJECTED)


def _is_notification(record: Record, text: str) -> bool:
    origin = as_record(record.get("origin")).get("kind")
    return text.startswith("<task-notification>") if origin is None else origin != "human"


def _as_typed(prompt: str) -> str:
    if prompt.startswith("<command-") and (name := _tag(prompt, "command-name")):
        return f"{name} {_tag(prompt, 'command-args')}".strip()
    return prompt


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()


def _exit_code(failure: str) -> int:
    code = failure[:20].partition("\n")[0].removeprefix("Exit code ")
    return int(code) if failure.startswith("Exit code ") and code.isdecimal() else 1
