"""Adding and removing standing approvals."""

import json

from realstop.agent_env import refuse_agent
from realstop.approvals import FORMAT_VERSION, MAX_FILE_BYTES, Approval, approvals_path, read_approvals
from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.settings_file import home_locked
from realstop.text import printable

MAX_CHARACTERS = 500
# Of one project's, and of the global ones. Together they fit a bounded Stop, so no "never" is cut off.
MAX_CHARACTERS_IN_SCOPE = 2000


def add_approval(text: str, project: str | None) -> Approval:
    """Store an approval for `project`, or with None for every project. Adding it twice changes nothing."""
    refuse_agent("add a standing approval")
    text = printable(" ".join(text.split()))
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise RealStopError(f"An approval has 1 to {MAX_CHARACTERS} characters, and this has {len(text)}.")
    with home_locked():
        approvals = read_approvals()
        in_scope = {approval.text: approval for approval in approvals if approval.project == project}
        if text in in_scope:
            return in_scope[text]
        if sum(len(line) + 1 for line in (*in_scope, text)) > MAX_CHARACTERS_IN_SCOPE:
            raise RealStopError(
                f"The approvals for {project or 'every project'} would pass {MAX_CHARACTERS_IN_SCOPE} "
                "characters. Remove one first: see `realstop approve --list`."
            )
        added = Approval(max((approval.id for approval in approvals), default=0) + 1, text, project)
        _write([*approvals, added])
    return added


def remove_approval(approval_id: int) -> Approval:
    refuse_agent("remove a standing approval")  # one may also say what is never allowed
    with home_locked():
        approvals = read_approvals()
        removed = next((approval for approval in approvals if approval.id == approval_id), None)
        if removed is None:
            raise RealStopError(f"There is no approval {approval_id}: see `realstop approve --list`.")
        _write([approval for approval in approvals if approval is not removed])
    return removed


def _write(approvals: list[Approval]) -> None:
    stored = {"format_version": FORMAT_VERSION, "approvals": [approval._asdict() for approval in approvals]}
    data = f"{json.dumps(stored, indent=2)}\n".encode()
    if len(data) > MAX_FILE_BYTES:
        raise RealStopError(
            f"{approvals_path()} would pass {MAX_FILE_BYTES >> 20} MB. Remove some approvals."
        )
    write_atomically(approvals_path(), data)
