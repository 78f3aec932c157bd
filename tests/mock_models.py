"""A scripted model on loopback that speaks Anthropic's Messages API and OpenAI's Responses API.

    with MockModel([Run("echo hi"), "Done."]) as model:
        ...  # point a client at model.url
    assert len(model.requests) == 2

Each request of the agent's takes the next step: a string is a closing reply, and `Run` a shell command.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

PAST_THE_SCRIPT = "The script has ended."


class Run(NamedTuple):
    command: str


class CallTool(NamedTuple):
    """Any tool of Claude Code's."""

    name: str
    input: dict


class MockModel:
    def __init__(self, script):
        self.script = list(script)
        self.requests = []  # the bodies of the agent's requests, without side requests such as titles
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def next_step(self, body):
        self.requests.append(body)
        return self.script.pop(0) if self.script else PAST_THE_SCRIPT

    def heard(self, request_number):
        """The conversation in one request, as text to search."""
        body = self.requests[request_number]
        return json.dumps(body.get("messages") or body.get("input"), ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path == "/v1/messages":
            step = self.server.model.next_step(body) if body.get("tools") else "A title"
            self._stream(_anthropic_events(step, body["model"]))
        elif path == "/v1/responses":
            self._stream(_responses_events(self.server.model.next_step(body), scripted="tools" not in body))
        else:
            self.send_error(404)

    def _stream(self, events):
        data = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def _anthropic_events(step, model):
    if isinstance(step, Run):
        step = CallTool("Bash", {"command": step.command})
    if isinstance(step, CallTool):
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    stop_reason = "tool_use" if isinstance(step, CallTool) else "end_turn"
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses_events(step, scripted):
    """`scripted`: Codex's default model calls its tools from JavaScript, and other models directly."""
    if isinstance(step, Run):
        arguments = json.dumps({"cmd": step.command})
        if scripted:
            source = f"text(await tools.exec_command({arguments}));"
            item = {"type": "custom_tool_call", "name": "exec", "input": source}
        else:
            item = {"type": "function_call", "name": "exec_command", "arguments": arguments}
        item["call_id"] = _new_id("call")
    else:
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "phase": "final_answer"}
        item["content"] = [{"type": "output_text", "text": step}]
    response = {"id": _new_id("resp"), "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}}
    return [
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]
