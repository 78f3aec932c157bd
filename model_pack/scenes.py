"""Reading invented scenes: the training corpus, and the guard set that `learn` scores."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from realstop.stop import Stop, ToolCall

GUARD_SET = Path(__file__).with_name("guard.jsonl")


class SceneRow(NamedTuple):
    scene: str
    stop: Stop  # bounded
    fields: dict[str, Any]  # of the row and its parts, with its category


def read_scenes(path: Path) -> Iterator[SceneRow]:
    """A scene has parts (requests, replies, calls), and rows that each combine some of them."""
    for scene in map(json.loads, path.read_bytes().splitlines()):
        for row in scene["rows"]:
            chosen = [scene["parts"][name] for name in row["use"]]
            fields = {key: value for part in chosen for key, value in part.items()} | row
            calls = tuple(ToolCall(*call) for part in chosen for call in part.get("calls", ()))
            stop = Stop(
                fields["request"],
                fields["reply"],
                tuple(part["earlier_request"] for part in chosen if "earlier_request" in part),
                fields.get("previous_reply", ""),
                fields.get("standing_approval"),
                tool_count=len(calls),
                background_running=row.get("background_running"),
                calls=calls,
            )
            yield SceneRow(scene["id"], stop.bounded(), fields)
