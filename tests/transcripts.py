"""Writers of small Claude Code and Codex transcripts, and of their payloads."""

import json
import uuid
from pathlib import Path

REQUEST = "Fix the date parser and run the tests."
HAND_BACK = "I fixed the date parser. Want me to run the tests?"
FINISHED = "I fixed the date parser, and the 6 tests pass."


class _Transcript:
    def __init__(self, folder):
        self.session = str(uuid.uuid4())
        self.folder = Path(folder)
        self.path = self.folder / f"{self.session}.jsonl"
        self.turn = ""
        self.nudged = False

    def append(self, record):
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
        return self

    def stop(self, reply, **fields):
        """End on `reply`, and return the Stop payload."""
        return self.say(reply).payload(reply, **fields)

    def typed(self, prompt):
        """The payload for a prompt that has just been typed."""
        return self.payload(None, hook_event_name="UserPromptSubmit", prompt=prompt)

    def payload(self, reply, **fields):
        return {
            "session_id": self.session,
            "transcript_path": str(self.path),
            "cwd": str(self.folder),
            "hook_event_name": "Stop",
            "permission_mode": "default",
            "stop_hook_active": self.nudged,
            "last_assistant_message": reply,
            **self.client_fields(),
            **fields,
        }


class ClaudeTranscript(_Transcript):
    version = "2.1.358"

    def client_fields(self):
        return {"prompt_id": self.turn, "background_tasks": [], "session_crons": []}

    def record(self, kind, content, **fields):
        return self.append(
            {"isSidechain": False, **({"promptId": self.turn} if kind == "user" else {}), "type": kind}
            | {"message": {"role": kind, "content": content}, "timestamp": "2026-03-04T05:06:07.000Z"}
            | {"sessionId": self.session, "cwd": str(self.folder), "version": self.version, **fields}
        )

    def prompt(self, text, **fields):
        self.turn, self.nudged = str(uuid.uuid4()), False
        return self.record("user", text, **{"origin": {"kind": "human"}} | fields)

    def say(self, text):
        return self.record("assistant", [{"type": "text", "text": text}])

    def call(self, tool, arguments, output="", failed=False, **marks):
        key = f"toolu_{uuid.uuid4().hex}"
        self.record("assistant", [{"type": "tool_use", "id": key, "name": tool, "input": arguments}])
        result = {"tool_use_id": key, "type": "tool_result", "content": output, "is_error": failed}
        return self.record("user", [result], **marks)

    def run(self, command, output="", exit_code=0):
        shown = f"Exit code {exit_code}\n{output}" if exit_code else output
        return self.call("Bash", {"command": command}, shown, failed=bool(exit_code))

    def edit(self, path):
        return self.call("Edit", {"file_path": path}, f"The file {path} has been updated successfully.")

    def nudge(self):
        self.nudged = True
        return self.record("user", "Stop hook feedback:\nCarry on.", isMeta=True)

    def queue(self, text):
        queued = {"type": "queued_command", "prompt": text, "origin": {"kind": "human"}}
        return self.append({"attachment": queued, "type": "attachment"})

    def wake(self, job="b1"):
        text = f"<task-notification><task-id>{job}</task-id><status>completed</status></task-notification>"
        return self.prompt(text, origin={"kind": "task-notification"})


class CodexTranscript(_Transcript):
    def client_fields(self):
        return {"turn_id": self.turn}

    def line(self, kind, payload):
        return self.append({"timestamp": "2026-03-04T05:06:07.000Z", "type": kind, "payload": payload})

    def item(self, kind, **fields):
        return self.line("event_msg", {"type": "item_completed", "item": {"type": kind, **fields}})

    def prompt(self, text, mode="default"):
        if not self.turn:
            self.line("session_meta", {"id": self.session, "cwd": str(self.folder)})
        self.turn, self.nudged = str(uuid.uuid4()), False
        self.line("event_msg", {"type": "task_started", "turn_id": self.turn})
        self.line("turn_context", {"turn_id": self.turn, "collaboration_mode": {"mode": mode}})
        return self.queue(text)

    def queue(self, text):
        return self.item("UserMessage", content=[{"type": "text", "text": text}])

    def say(self, text):
        return self.item("AgentMessage", content=[{"type": "Text", "text": text}], phase="final_answer")

    def script(self, source, items=(), printed=()):
        """`items` are the (type, fields) of what Codex reports while the script runs."""
        key = f"call_{uuid.uuid4().hex}"
        self.line(
            "response_item", {"type": "custom_tool_call", "call_id": key, "name": "exec", "input": source}
        )
        for kind, fields in items:
            self.item(kind, **fields)
        parts = [{"type": "input_text", "text": text} for text in ("Script completed\nOutput:\n", *printed)]
        return self.line(
            "response_item", {"type": "custom_tool_call_output", "call_id": key, "output": parts}
        )

    @staticmethod
    def execution(command, output="", exit_code=0, **fields):
        argv = ["/bin/bash", "-lc", command]
        return "CommandExecution", {
            "command": argv,
            "aggregated_output": output,
            "exit_code": exit_code,
            **fields,
        }

    def run(self, command, output="", exit_code=0):
        source = f"text((await tools.exec_command({{cmd: {json.dumps(command)}}})).output);"
        return self.script(source, [self.execution(command, output, exit_code)], [output])

    def edit(self, path):
        change = "FileChange", {"changes": {path: {"type": "update"}}, "status": "completed"}
        return self.script("await tools.apply_patch(patch);", [change])

    def nudge(self):
        self.nudged = True
        return self.item("HookPrompt", fragments=[{"text": "Carry on."}])


def at_work(kind, folder):
    """A turn that has made the requested fix, and has yet to run the requested tests."""
    return kind(folder).prompt(REQUEST).edit("dates.py")
