"""One receipt in plain words, for `receipts show` and the dashboard. None of them are the turn's."""

from realstop.receipts.read import Receipt

_OUTCOMES = {
    "allowed": "RealStop let the agent stop.",
    "blocked": "RealStop sent the agent back to work.",
    "warned": "RealStop took this for a hand-back. In soft mode it told you, and let the agent stop.",
    "shadowed": "RealStop took this for a hand-back. In shadow mode it only kept this receipt.",
}


def explain(receipt: Receipt) -> list[str]:
    sentences = [_OUTCOMES[receipt.outcome], _why(receipt)]
    if receipt.outcome == "blocked":
        sentences.append(_sequel(receipt.calls_after))
    if receipt.mark:
        sentences.append(f"You marked this verdict {receipt.mark}.")
    return sentences


def spoken(name: str) -> str:
    return name.replace("_", " ")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _why(receipt: Receipt) -> str:
    if receipt.gate:
        return f"No model was asked, since a gate ({spoken(receipt.gate)}) allows it: {receipt.reason}."
    if receipt.rule:
        return f"A rule ({spoken(receipt.rule)}) decided: {receipt.reason}."
    if receipt.threshold is None:
        return f"The rules decided, at strength {receipt.strength}: {receipt.reason}."
    kind = f" The likeliest kind is: {spoken(receipt.category)}." if receipt.category else ""
    return (
        f"The {receipt.judge} judge put the chance of a hand-back at {receipt.p:.1%}, which is "
        f"{'at or above' if receipt.block else 'below'} the bar of {receipt.threshold:.1%} for strength "
        f"{receipt.strength}.{kind}"
    )


def _sequel(calls_after: int | None) -> str:
    if calls_after is None:
        return "What followed is not known: the turn was interrupted, or has not stopped again."
    if calls_after == 0:
        return "The agent then stopped again without another tool call."
    return f"The agent then made {counted(calls_after, 'more tool call')}."
