"""The hook's outer shell. Whatever happens inside it, the process exits 0 within the deadline."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` would cost each prompt 4 ms for `enum`
import os
import sys
import time

from realstop.errors import RealStopError
from realstop.hook_log import log, log_error

DEADLINE_SECONDS = 5
MAX_PAYLOAD_BYTES = 16 << 20


def main(argv: list[str]) -> None:
    if os.environ.get("REALSTOP_OFF", "") not in ("", "0"):
        return
    earlier_handler = signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(DEADLINE_SECONDS)
    try:
        _answer(argv)
    except BaseException as error:  # an exit status of 2 would read as a block
        log_error("allowed without judging", error)
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, earlier_handler)


def _give_up(*_: object) -> None:
    log(f"gave up after {DEADLINE_SECONDS} s: stdin stayed open, or a file or the judge did not answer")
    os._exit(0)


def _answer(argv: list[str]) -> None:
    started = time.time()
    if argv not in (["stop"], ["prompt"]):
        raise RealStopError(f"the arguments must be `stop` or `prompt`, not {argv}")
    raw = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    if len(raw) > MAX_PAYLOAD_BYTES:
        raise RealStopError(f"the payload is over {MAX_PAYLOAD_BYTES >> 20} MB")
    if argv == ["prompt"] and b'"prompt"' in raw and b"realstop" not in raw.lower():
        return  # nearly every prompt, so it is spared even the import of json

    import json

    from realstop.clients.records import parse_record

    payload = parse_record(raw)
    if not payload:
        raise RealStopError(f"stdin held no JSON object with a payload ({len(raw)} bytes)")
    if argv == ["stop"]:
        from realstop.hook_stop import answer_stop

        output = answer_stop(payload, started)
    elif command := _typed_command(payload.get("prompt")):
        from realstop.hook_prompt import answer_prompt

        output = answer_prompt(payload, command)
    else:
        return
    if output:
        os.write(1, json.dumps(output).encode() + b"\n")  # unbuffered: a failed flush at exit is status 120


def _typed_command(prompt: object) -> str | None:
    """The command, if the whole prompt is one: `realstop off`, or `/realstop:off` as a plugin spells it."""
    match str(prompt).strip("/.! \t\r\n").lower().replace(":", " ").split(maxsplit=2):
        case ["realstop", "off" | "on" | "wrong" as command]:
            return command
    return None
