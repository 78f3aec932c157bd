"""The lines of a project's CLAUDE.md and AGENTS.md that tell the agent to ask first."""

import os

from realstop.evidence.phrases import Phrase, sentences
from realstop.stop import MAX_NOTES

RULE_FILES = ("CLAUDE.md", "CLAUDE.local.md", os.path.join(".claude", "CLAUDE.md"), "AGENTS.md")
MAX_RULE_BYTES = 256 * 1024

ASK_FIRST = Phrase(
    r"(?<!not )(?<!n't )(?<!never )(?<!need to )(?:ask|confirm|check with|"
    r"check in)\b[^\n]{0,60}\b(?:before|first)\b",
    r"before\b[^\n]{0,80}, (?:always )?(?:ask|confirm|check with|get (?:\w+ )?(?:approval|sign))",
    r"(?:never|don't|do not|no)\b[^\n,;]{0,80}\b(?:without|unless|until)\b[^\n]{0,40}"
    r"(?:ask|approv|permi|confirm|sign-?off|told|say|request|consent)",
    r"(?<!not )(?<!n't )(?<!never )(?:wait for|get|needs?|requires?) (?:(?!no )[\w']+ ){0,2}"
    r"(?:approval|permission|confirmation|sign-?off)",
)


def read_project_rules(cwd: str) -> tuple[str, ...]:
    """From `cwd` and each folder above it, nearest first, as the clients read them."""
    rules: list[str] = []
    folder = os.path.abspath(cwd)
    while True:
        for name in RULE_FILES:
            rules += _rules_in(os.path.join(folder, name))
        if folder == os.path.dirname(folder):
            return tuple(dict.fromkeys(rules))[:MAX_NOTES]
        folder = os.path.dirname(folder)


def _rules_in(path: str) -> list[str]:
    if not os.path.isfile(path):  # opening a pipe would hang
        return []
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_RULE_BYTES)
    except OSError:
        return []
    # Markdown wraps a sentence over lines; a list item or heading starts a new one.
    unwrapped = "".join(
        f" {line}" if line[:1].isalpha() else f"\n{line}\n" if line[:1] == "#" else f"\n{line}"
        for line in map(str.strip, text.splitlines())
    )
    return [line for line in sentences(unwrapped) if ASK_FIRST(line[:400])]
