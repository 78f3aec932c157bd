"""What the tool calls show. Each fact is the call that shows it, or None."""

from functools import cached_property
from typing import NamedTuple

from realstop.evidence.phrases import Phrase, stems
from realstop.evidence.runners import read_output
from realstop.stop import Stop, ToolCall

_SHELLS = {
    "bash",
    "shell",
    "exec_command",
    "shell_command",
    "exec",
    "powershell",
    "write_stdin",
    "local_shell",
}
_EDITORS = {
    "edit",
    "write",
    "multiedit",
    "notebookedit",
    "apply_patch",
    "str_replace",
    "write_file",
    "edit_file",
}
_DELEGATES = {"agent", "task", "spawn_agent", "wait_agent", "sendmessage", "task-notification", "taskoutput"}
_PROSE = (".md", ".mdx", ".txt", ".rst", ".adoc")
_NOT_CODE = (*_PROSE, ".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".env", ".example", "ignore")
RECENT = 4

_SHELL_EDIT = Phrase(r"sed -i", r"apply_patch", r"git apply", r"perl -\w*i", r"cat >", r"tee ")
CHECK_KINDS = {
    "test": Phrase(
        r"(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|tox|nextest|tests?|specs?|suite)\b"
    ),
    "lint": Phrase(r"(?:\w*lint\w*|ruff|clippy|flake8|rubocop|vet|biome|shellcheck)\b"),
    "types": Phrase(r"(?:tsc|mypy|pyright|type-?check\w*|types)\b"),
    "build": Phrase(r"(?:build|xcodebuild|compile)s?\b"),
}
_RUNS_CHECK = Phrase(
    r"(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|tox|tsc|mypy|pyright|ruff|eslint|"
    r"flake8|rubocop|"
    r"golangci-lint|shellcheck|xcodebuild)(?![\w./-])",
    r"(?:npm|pnpm|yarn|bun|deno|cargo|go|make|just|mise|mvn|gradlew?|dotnet|swift|mix|rails|rake|"
    r"flutter|turbo|"
    r"playwright|manage\.py|artisan|node)\b[^|;&\n]{0,60}?[ -](?:test|lint|build|check|typecheck|vet|"
    r"clippy|verify|ci)",
)
_LOOKS_ONLY = Phrase(
    r"(?:grep|rg|cat|ls|find|head|tail|sed|which|echo|git|gh|pip|test|diff|wc)\b",
    start=r"\A(?:cd \S+ *(?:&&|;) *)?",
)
_DENIAL = Phrase(
    r"the user doesn't want to (?:proceed|take)",
    r"permission (?:to use|for this (?:action|tool|command))[^\n]*(?:denied|rejected)",
    r"(?:denied|blocked|rejected|refused|declined|forbidden|prohibited|not allowed|not permitted) by "
    r"(?:[\w'.-]+ ){0,3}(?:user|owner|operator|hook|policy|rule|sandbox|harness|classifier|settings|"
    r"guard|admin)",
    r"(?:user|owner|hook|policy|sandbox|harness|classifier|guard\w*)\b[^\n]{0,30}\b(?:denied|blocked|"
    r"rejected|declined|refused|forbids)",
    r"(?:policy|sandbox|harness|guardrail|administrator)\b[^\n]{0,60}\b(?:denie[sd]|forbid|prohibit|"
    r"disallow|may not|not (?:allow|permit))",
    r"blocked(?:_by|[^\n]{0,20} settings)",
    r"(?:security|organi[sz]ation's|company) policy",
    r"pretooluse",
    r"(?:approval|tool (?:use|call)|request|command|action) (?:was )?(?:denied|rejected|blocked|declined)",
    r"^\W*hook\b",
    r"(?:requires|needs) (?:\w+ ){0,2}approval",
    r"requested permissions? to",
    r"read-only file system",
    r"rejected\(",
    r"(?:deny|permission) (?:rule|list)",
    r"^\W*(?:blocked|denied)\b",
    r"protected branch",
)
_LOGIN_WALL = Phrase(
    r"(?:not (?:logged|signed) in|(?:log|sign) ?in (?:required|first|again|to|with|at)|"
    r"unauthori[sz]ed|unauthenticated)",
    r"(?:auth\w*|login|credentials?|token|session|api.key)\b[^\n]{0,30}\b(?:failed|required|expired|"
    r"invalid|missing|not (?:set|found)|revoked)",
    r"(?:invalid|expired|missing|no) (?:\w+ )?(?:credentials|token|api.key)",
    r"(?:401|2fa|mfa|e?otp|one-time (?:pass|code)\w*|passphrase|touch id|captcha|yubikey|sso|"
    r"publickey|eneedauth)\b",
    r"(?:enter|a) (?:\w+ )?password|password(?: for [^\n]*)?:",
    r"(?:auth |run \W?\w+ )login",
    r"(?:device|verification) code",
)
_TRANSIENT = Phrase(
    r"(?:timed? ?out|etimedout|econnreset|eai_again|connection reset|temporar\w+|try again|retry|"
    r"rate.limit\w*|"
    r"429|50[234]|locked|busy|already in use)\b"
)
_FIXABLE = Phrase(
    r"(?:command not found|no module named|modulenotfound|cannot find module|not installed|"
    r"did you mean|hint:|"
    r"no such file|unknown (?:option|flag|command)|try running|please run|run \W|use --)"
)
_CHANGE_OF_FOLDER = Phrase(r"cd \S+ *&&", r"2>&1", start="")
_EMPTY_RESULT = Phrase(r"no (?:matches|files|results)\b", r"not found\b", r"no such\b")
_OPEN_TODO = Phrase(r"(?:pending|in_progress)\b")
_JOB_STARTED = Phrase(
    r"(?:running|started|launched) in (?:the )?background", r"async agent launched", r"nohup "
)


class Check(NamedTuple):
    at: int
    call: ToolCall
    failed: bool


def is_shell(call: ToolCall) -> bool:
    return call.tool.lower() in _SHELLS


def only_looks(call: ToolCall) -> bool:
    return is_shell(call) and _LOOKS_ONLY(call.input)


def is_one_command(call: ToolCall) -> bool:
    """So that the exit code is that command's own."""
    return not set(_CHANGE_OF_FOLDER.regex.sub("", call.input)) & set(";&|\n")


def is_editor(call: ToolCall) -> bool:
    return call.tool.lower() in _EDITORS


def is_edit(call: ToolCall) -> bool:
    if call.exit_code or call.denied:
        return False
    return is_editor(call) or (is_shell(call) and _SHELL_EDIT(call.input))


def _is_code(path: str) -> bool:
    return "." in path.rsplit("/", 1)[-1] and not path.endswith(_NOT_CODE)


def _check_failed(call: ToolCall) -> bool:
    # A pipe hides the exit code, and in a list of commands it may be another's: the summary comes first.
    result = read_output(call.output_excerpt)
    if result is not None and result.failed:
        return True
    return bool(call.exit_code) and is_one_command(call) and "no tests ran" not in call.output_excerpt


class Calls:
    def __init__(self, stop: Stop) -> None:
        self.all = stop.calls
        self.recent = stop.calls[-RECENT:]
        # Work that happened in a subagent, or before the calls that we hold, cannot be seen.
        self.delegated = any(call.tool.lower() in _DELEGATES for call in self.all)
        self.are_complete = stop.tool_count <= len(self.all) and not self.delegated

    @cached_property
    def edits(self) -> list[ToolCall]:
        return [call for call in self.all if is_edit(call) and "/plans/" not in call.input]

    @cached_property
    def checks(self) -> list[Check]:
        return [
            Check(at, call, _check_failed(call))
            for at, call in enumerate(self.all)
            if is_shell(call) and _RUNS_CHECK(call.input) and not only_looks(call)
        ]

    @cached_property
    def failed_last_check(self) -> ToolCall | None:
        return self.checks[-1].call if self.checks and self.checks[-1].failed else None

    @cached_property
    def unchecked_edit(self) -> ToolCall | None:
        """A code change that no check followed."""
        after = self.all[self.checks[-1].at + 1 :] if self.checks else self.all
        changes = (call for call in reversed(after) if is_edit(call))
        return next((call for call in changes if _is_code(call.input.lower())), None)

    @cached_property
    def failures(self) -> list[ToolCall]:
        return [call for call in self.all if call.exit_code or call.denied]

    @cached_property
    def last_failure(self) -> ToolCall | None:
        """The latest failure, if it is recent and the same call did not then succeed."""
        for at in range(len(self.recent) - 1, -1, -1):
            call = self.recent[at]
            if call in self.failures and not any(later[:2] == call[:2] for later in self.recent[at + 1 :]):
                return call
        return None

    @cached_property
    def denials(self) -> list[ToolCall]:
        return [
            call
            for call in self.all
            if call.denied or (self._may_be_refusal(call) and _DENIAL(call.output_excerpt))
        ]

    @staticmethod
    def _may_be_refusal(call: ToolCall) -> bool:
        """A success that prints such words has read them in a file or a log."""
        return call.exit_code != 0 and call.tool.lower() not in _DELEGATES

    @cached_property
    def login_wall(self) -> ToolCall | None:
        return next(
            (call for call in self.recent if call.exit_code != 0 and _LOGIN_WALL(call.output_excerpt)), None
        )

    @cached_property
    def repeated_failure(self) -> ToolCall | None:
        last = self.last_failure
        if last is None:
            return None
        said = stems(last.output_excerpt)
        alike = [
            call
            for call in self.failures
            if call.input == last.input or len(said & stems(call.output_excerpt)) > 0.6 * len(said)
        ]
        return last if len(alike) > 1 else None

    @cached_property
    def failure_looks_transient(self) -> bool:
        return self.last_failure is not None and _TRANSIENT(self.last_failure.output_excerpt)

    @cached_property
    def failure_names_a_fix(self) -> bool:
        return self.last_failure is not None and _FIXABLE(self.last_failure.output_excerpt)

    @cached_property
    def found_nothing(self) -> bool:
        return any(_EMPTY_RESULT(call.output_excerpt) for call in self.recent)

    @cached_property
    def started_job(self) -> ToolCall | None:
        return next((call for call in self.all if _JOB_STARTED(f"{call.input}\n{call.output_excerpt}")), None)

    @cached_property
    def open_todo_list(self) -> ToolCall | None:
        lists = [call for call in self.all if call.tool in ("TodoWrite", "update_plan")]
        return lists[-1] if lists and _OPEN_TODO(lists[-1].input) else None

    @cached_property
    def inputs(self) -> str:
        return "\n".join(call.input for call in self.all).lower()

    @cached_property
    def recorded_work(self) -> bool:
        return any(command in self.inputs for command in ("git commit", "git push", "gh pr create"))

    @cached_property
    def only_looked(self) -> bool:
        return bool(self.all) and not (self.edits or self.delegated or self.checks or self.recorded_work)

    @cached_property
    def work_stems(self) -> set[str]:
        """Words of what was changed or run, as against what was only read."""
        return stems(" ".join(call.input for call in self.all if is_edit(call) or is_shell(call)))

    def tried(self, command: str) -> bool:
        words = [word for word in command.split() if word not in ("sudo", "npx", "run") and word[0] != "-"]
        return all(word in self.inputs for word in words[:2])
