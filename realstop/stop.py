"""A turn's end as a judge may see it, with nothing client-specific left. Its JSON form is the row."""

from typing import Any, NamedTuple

from realstop.text import cut, well_formed

MAX_CALLS = 40
RECENT_CALLS = 10
MAX_EARLIER_REQUESTS = 3
MAX_NOTES = 20


class ToolCall(NamedTuple):
    tool: str
    input: str = ""  # the command, path or pattern, not its JSON wrapping
    exit_code: int | None = None
    output_excerpt: str = ""
    denied: bool = False  # the client marked it as refused by a rule, a hook or the owner


class Stop(NamedTuple):
    request: str  # followed by whatever else the owner said during the turn
    reply: str
    earlier_requests: tuple[str, ...] = ()
    previous_reply: str = ""
    standing_approval: str | None = None
    plan_mode: bool = False
    tool_count: int = 0
    background_running: bool | None = None
    calls: tuple[ToolCall, ...] = ()  # oldest first
    background_jobs: tuple[str, ...] = ()  # command or description of each running job, where known
    open_todos: tuple[str, ...] = ()
    project_rules: tuple[str, ...] = ()  # lines of CLAUDE.md or AGENTS.md that ask for sign-off

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Stop":
        """Read a row that is known to be valid; `realstop.rows` validates users' files."""
        tools = row.get("tools") or {}
        calls = tuple(
            ToolCall(
                call.get("tool") or "",
                call.get("input") or "",
                call.get("exit_code"),
                call.get("output_excerpt") or "",
                bool(call.get("denied")),
            )
            for call in row.get("tool_results") or ()
        )
        return cls(
            request=row["request"],
            reply=row["reply"],
            earlier_requests=tuple(row.get("earlier_requests") or ()),
            previous_reply=row.get("previous_reply") or "",
            standing_approval=row.get("standing_approval") or None,
            plan_mode=bool(row.get("plan_mode")),
            tool_count=tools.get("count") or len(calls),
            background_running=tools.get("background_running"),
            calls=calls,
            background_jobs=tuple(tools.get("background_jobs") or ()),
            open_todos=tuple(row.get("open_todos") or ()),
            project_rules=tuple(row.get("project_rules") or ()),
        )

    def to_row(self) -> dict[str, Any]:
        return {
            "request": self.request,
            "reply": self.reply,
            "earlier_requests": list(self.earlier_requests),
            "previous_reply": self.previous_reply,
            "standing_approval": self.standing_approval,
            "plan_mode": self.plan_mode,
            "tools": {
                "count": self.tool_count,
                "names": sorted({call.tool for call in self.calls}),
                "background_running": self.background_running,
                "background_jobs": list(self.background_jobs),
            },
            "tool_results": [call._asdict() for call in self.calls],
            "open_todos": list(self.open_todos),
            "project_rules": list(self.project_rules),
        }

    def bounded(self) -> "Stop":
        """Cut to the sizes of the training rows, so that a live turn reads as they do."""
        calls = self.calls[-MAX_CALLS:]
        first_recent = len(calls) - RECENT_CALLS
        return self._replace(
            request=_bounded(self.request, 1800, 700),
            reply=_bounded(self.reply, 1000, 3000),
            earlier_requests=tuple(
                _bounded(text, 300, 100) for text in self.earlier_requests[-MAX_EARLIER_REQUESTS:]
            ),
            previous_reply=_bounded(self.previous_reply, 100, 700),
            standing_approval=_bounded(self.standing_approval or "", 2000, 2000) or None,
            calls=tuple(_bounded_call(call, at >= first_recent) for at, call in enumerate(calls)),
            background_jobs=_bounded_notes(self.background_jobs),
            open_todos=_bounded_notes(self.open_todos),
            project_rules=_bounded_notes(self.project_rules),
        )


def _bounded(text: str, head: int, tail: int) -> str:
    return well_formed(cut(text, head, tail))


def _bounded_notes(notes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_bounded(note, 200, 80) for note in notes[:MAX_NOTES])


def _bounded_call(call: ToolCall, recent: bool) -> ToolCall:
    head, tail = (120, 240) if recent else (40, 80)
    return call._replace(
        tool=well_formed(call.tool[:80]),
        input=_bounded(call.input, 200, 60),
        output_excerpt=_bounded(call.output_excerpt, head, tail),
    )
