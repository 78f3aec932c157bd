"""The words that a language model is shown. Its temperature was fitted to exactly these."""

from collections.abc import Sequence
from itertools import cycle

from pydantic import JsonValue

from realstop_server.general.questions import Noul, Option, Question, as_text

SYSTEM = "Answer in one word."
LETTERS = "ABCDEFGHIJKLMNOPQRST"
YES_NO = {"yes": "Yes", "no": "No"}
LABELS = (*LETTERS, *YES_NO.values())


def state_prompt(state: JsonValue) -> str:
    """It comes first, so that every question about it starts with the same tokens."""
    if isinstance(state, dict):
        state = "\n".join(
            f"{key}: {'null' if value is None else as_text(value)}" for key, value in state.items()
        )
    return f'"""\n{as_text(state)}\n"""\n'


def question_prompt(question: Question, options: Sequence[Option]) -> tuple[str, list[str]]:
    """The text, and for each option the label with which the model would answer."""
    lines = [as_text(question.instructions)]
    if isinstance(question, Noul):
        labels = [YES_NO[option.name] for option in options]
        meanings = [as_text(option.description) for option in options]
        lines += [f"{label}: {meaning}" for label, meaning in zip(labels, meanings, strict=True) if meaning]
        lines.append(f"Answer {' or '.join(labels)}.")
    else:
        labels = [letter for letter, _ in zip(cycle(LETTERS), options, strict=False)]
        lines += [f"{label}. {_option_line(option)}" for label, option in zip(labels, options, strict=True)]
        lines.append("Answer with one letter.")
    return "\n".join(filter(None, lines)), labels


def _option_line(option: Option) -> str:
    """One line, so that an option's text cannot pass for further options."""
    return " ".join(": ".join(filter(None, (option.name, as_text(option.description)))).split())
