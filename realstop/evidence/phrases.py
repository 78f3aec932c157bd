"""Matching words. Patterns compile on first use, since most stops need few and the hook starts cold."""

import re
from functools import cached_property

from realstop.regex_cache import compile_constant


class Phrase:
    """Alternatives, written in lower case, that each start at a word boundary."""

    def __init__(self, *alternatives: str, start: str = r"\b") -> None:
        self.source = f"{start}(?:{'|'.join(alternatives)})"

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return compile_constant(self.source, re.MULTILINE)

    def search(self, text: str) -> re.Match[str] | None:
        return self.regex.search(text.lower()) if text else None

    def __call__(self, text: str) -> bool:
        return self.search(text) is not None

    def last_in(self, lines: list[str]) -> str:
        return next((line for line in reversed(lines) if self(line)), "")


_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "*": None, "`": None, "\r": None})
_FILLER = frozenset(
    "a about after again ahead all also an and any anything are as at be been before both but by can could "  # noqa: SIM905
    "did do does else for from get go going had has have here how i i'd i'll i'm if in into is it it's its "
    "just know left let let's like make me more my need needs next no not now of ok okay on once one only or "
    "other our out please proceed ready remaining rest same say shall should so some still sure than that "
    "that's the their them then there these they this those to too up us use want was we well were what when "
    "which while will with word would yes yet you you'd your happy continue".split()
)
_WORD = Phrase(r"[a-z][a-z0-9']+", r"\d+", start="")
_SENTENCE_END = Phrase(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)(?<!\b\d\.) +", r"\n", start="")


def plain(text: str) -> str:
    """Without emphasis marks and typographic quotes."""
    return text.translate(_PLAIN)


def without_code_blocks(text: str) -> str:
    return "\n".join(text.split("```")[::2])


def sentences(text: str) -> list[str]:
    parts = (part.strip(" \t#>-─•|") for part in _SENTENCE_END.regex.split(plain(text)))
    return [part for part in parts if part]


def stems(text: str) -> set[str]:
    """Content words, cut so that "tests", "tested" and "testing" meet."""
    found = set()
    for word in _WORD.regex.findall(text.lower()):
        if word not in _FILLER:
            for suffix in ("ing", "ed", "es", "s", "e"):
                if word.endswith(suffix) and len(word) > len(suffix) + 2:
                    word = word[: -len(suffix)]
                    break
            found.add(word[:6])
    return found


def share_within(words: set[str], others: set[str]) -> float:
    return len(words & others) / len(words) if words else 0.0
