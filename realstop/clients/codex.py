"""Codex's rollouts."""

import re

from realstop.clients import codex_script
from realstop.clients.conversation import (
    CALL,
    CONTINUES,
    NEEDED,
    NEEDED_CALL,
    NOISE,
    OPENS,
    RESULT,
    TEXT,
    Call,
    Conversation,
)
from realstop.clients.records import (
    Record,
    as_record,
    as_records,
    as_text,
    bare_input,
    parse_record,
    shell_command,
    text_parts,
)

LINE_KINDS = {
    **dict.fromkeys(b"function_call custom_tool_call".split(), CALL),
    **dict.fromkeys(
        b"function_call_output custom_tool_call_output CommandExecution FileChange".split(), RESULT
    ),
    **dict.fromkeys(b"AgentMessage agent_message Plan".split(), TEXT),
    **dict.fromkeys(b"message reasoning Reasoning agent_reasoning compacted additional_tools".split(), NOISE),
    **dict.fromkeys(b"token_count token_usage_record world_state thread_settings_applied".split(), NOISE),
}
INNER_TYPE = re.compile(rb'"type": ?"(?!event_msg|response_item|item_completed)(\w+)"')
HEAD_BYTES = 600
SMALL_LINE_BYTES = 32_000

SHELLS = ("exec_command", "shell_command", "shell")
REFUSALS = (
    "blocked by PreToolUse hook",
    "Rejected(",
    "rejected by user",
    "patch rejected",
    "Read-only file system",
    "Operation not permitted",
)


class CodexConversation(Conversation):
    client = "codex"

    def __init__(self, keep_past: bool = False) -> None:
        super().__init__(keep_past)
        self.plan_mode = False
        self.prompted = False  # a further message before the next task starts is typed mid-turn
        self.subagent = False

    def glance(self, line: bytes) -> int:
        found = INNER_TYPE.search(line, 0, HEAD_BYTES)
        kind = LINE_KINDS.get(found[1], NEEDED) if found else NEEDED
        if len(line) < SMALL_LINE_BYTES:
            if kind == CALL and (b"update_plan" in line or b"request_user_input" in line):
                return NEEDED_CALL
            if kind == RESULT and b"answers" in line:
                return NEEDED
        return kind

    def boundary(self, record: Record) -> int:
        return OPENS if as_record(record.get("payload")).get("type") == "task_started" else CONTINUES

    def read(self, record: Record) -> None:
        payload = as_record(record.get("payload"))
        kind = payload.get("type") or record.get("type")
        if kind == "session_meta":
            self.session, self.cwd = as_text(payload.get("id")), as_text(payload.get("cwd"))
            self.subagent = "subagent" in as_record(payload.get("source"))
        elif kind == "task_started":
            self.prompt_id, self.prompted = as_text(payload.get("turn_id")), False
            self.plan_mode = payload.get("collaboration_mode_kind") == "plan"
            self.headless = as_record(payload.get("turn_attribution")).get("turn_trigger") == "exec"
        elif kind == "turn_context":
            self.plan_mode = as_record(payload.get("collaboration_mode")).get("mode") == "plan"
            if self.prompted:
                self.current().plan_mode = self.plan_mode
        elif kind == "turn_aborted":
            self.current().interrupted = True
        elif kind == "item_completed":
            self._read_item(as_record(payload.get("item")), as_text(record.get("timestamp")))
        elif kind in ("user_message", "agent_message"):  # as Codex 0.120 has them, in owners' histories
            self._read_item(payload, as_text(record.get("timestamp")))
        elif kind in ("function_call", "custom_tool_call"):
            self._read_call(payload)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._read_output(as_text(payload.get("call_id")), text_parts(payload.get("output")))

    def _read_item(self, item: Record, timestamp: str) -> None:
        kind = item.get("type")
        text = "\n\n".join(text_parts(item.get("content") or item.get("text") or item.get("message")))
        if kind in ("UserMessage", "user_message") and not self.subagent:
            if self.prompted:
                self.current().words.append(text or "[Image]")
            else:
                self.prompt(text or "[Image]", self.prompt_id, self.plan_mode)
            self.prompted = bool(self.prompt_id)
        elif kind in ("AgentMessage", "agent_message", "Plan") and text:
            self.current().texts.clear()  # the reply is the last message, not the commentary before it
            self.say(text, timestamp)
        elif kind == "HookPrompt":
            self.nudge()
        elif kind == "CommandExecution":
            self._read_execution(item)
        elif kind == "FileChange":
            self._read_file_change(item)

    def _read_call(self, payload: Record) -> None:
        key, tool = as_text(payload.get("call_id")), as_text(payload.get("name"))
        source = as_text(payload.get("arguments") or payload.get("input"))
        if tool != "exec":
            arguments = parse_record(source)
            self.call(key, tool, bare_input(arguments) if arguments else source)
            self._read_plan(tool, source)
            return
        for inner, rest in codex_script.invocations(source) or [(tool, source)]:
            if inner in SHELLS:
                shown = next(iter(codex_script.arguments(rest, "(?:cmd|command)")), "")
            else:
                shown = codex_script.first_string(rest) if inner == "apply_patch" else rest
            # A computed command stays a script until an item tells what it was.
            self.call(key, inner if shown else tool, shown or source)
            self._read_plan(inner, rest)

    def _read_plan(self, tool: str, source: str) -> None:
        if tool == "update_plan":
            steps, states = codex_script.arguments(source, "step"), codex_script.arguments(source, "status")
            self.turn.todos = {str(at): todo for at, todo in enumerate(zip(steps, states, strict=False))}

    def _read_execution(self, item: Record) -> None:
        argv = item.get("command")
        command = shell_command(argv) if isinstance(argv, list) else as_text(argv)
        self.current().jobs.pop(str(item.get("process_id")), None)
        call = self._awaiting("exec_command", command)
        exit_code = item.get("exit_code")
        if isinstance(exit_code, int):
            call.finish(exit_code, as_text(item.get("aggregated_output")))
        call.denied = item.get("status") == "declined"

    def _read_file_change(self, item: Record) -> None:
        changes = as_record(item.get("changes")).items()
        files = [f"*** {as_text(as_record(c).get('type')).title()} File: {path}" for path, c in changes]
        call = self._awaiting("apply_patch", None)
        call.input = "\n".join(["*** Begin Patch", *files])
        output = as_text(item.get("stdout")) + as_text(item.get("stderr"))
        call.finish(int(item.get("status") != "completed"), output, item.get("status") == "declined")

    def _awaiting(self, tool: str, command: str | None) -> Call:
        """The call that an item reports on. A script's loop may make calls that its source does not show."""
        turn = self.current()
        waiting = [call for call in turn.calls if call.exit_code is None and not call.denied]
        latest = turn.calls[-1].key if turn.calls else ""
        for call in sorted(waiting, key=lambda call: call.key != latest):
            if call.tool == tool if command is None else call.tool in SHELLS and call.input == command:
                return call
        for call in waiting:
            if call.key == latest and (call.tool == "exec" or (call.tool in SHELLS and "${" in call.input)):
                call.tool, call.input = tool, command or ""
                return call
        texts = turn.texts.copy()  # a background command may end after the reply
        call = self.call(latest, tool, command or "")
        turn.texts += texts
        return call

    def _read_output(self, key: str, parts: list[str]) -> None:
        if parts and parts[0].startswith("Script "):
            parts = [*text_parts(parts[0].partition("Output:")[2]), *parts[1:]]
        calls = [call for call in self.current().calls if call.key == key]
        if len(parts) != len(calls):
            # No telling which call printed what. The first without a result is where a script stops.
            calls, parts = [call for call in calls if call.exit_code is None][:1], ["\n".join(parts)]
        for call, part in zip(calls, parts, strict=False):
            if call.exit_code is None:
                self._finish(call, part)

    def _finish(self, call: Call, printed: str) -> None:
        turn = self.turn
        result = parse_record(printed) if printed.startswith("{") else _read_header(printed)
        code = result.get("exit_code", as_record(result.get("metadata")).get("exit_code"))
        exit_code = code if isinstance(code, int) else None
        output = as_text(result.get("output", printed))
        running = exit_code is None and "session_id" in result
        can_be_refused = call.tool in (*SHELLS, "apply_patch", "exec") or output.startswith("Script error")
        refused = can_be_refused and exit_code != 0 and not running and any(s in output for s in REFUSALS)
        if exit_code is None and (refused or output.startswith("Script error")):
            exit_code = 1
        call.finish(exit_code, output, call.denied or refused)

        if running and call.tool in (*SHELLS, "exec"):
            turn.jobs[str(result["session_id"])] = call.input
        elif call.tool == "write_stdin" and exit_code is not None:
            for job in codex_script.arguments(call.input, "session_id"):
                turn.jobs.pop(job, None)
        elif call.tool.endswith("request_user_input") and turn.words:
            for answer in as_records(list(as_record(result.get("answers")).values())):
                chosen = answer.get("answers")
                turn.words += filter(None, map(as_text, chosen if isinstance(chosen, list) else ()))


def _read_header(printed: str) -> Record:
    """A directly called command's result, which is some lines of facts and then its output."""
    header, separator, output = printed.partition("\nOutput:")
    if not separator:
        return {}
    result: Record = {"output": output}
    if exited := re.search(r"^(?:Process exited with code|Exit code:) (-?\d{1,12})$", header, re.MULTILINE):
        result["exit_code"] = int(exited[1])
    if running := re.search(r"^Process running with session ID (\d+)", header, re.MULTILINE):
        result["session_id"] = running[1]
    return result
