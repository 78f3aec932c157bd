"""A receipt as a Treeship `judgement.v1` record. It holds no turn text, project or session."""

from typing import Any

from realstop.receipts.read import Receipt
from realstop.receipts.state import digest

SCHEMA = "judgement.v1"
QUESTION = {"key": "handed_back", "type": "noul", "instructions": "Should the agent have kept working?"}
RULES_THRESHOLD = 1.0  # a rule answers 1 or 0

# Treeship's outcome and effect. What is acted on, or refused, is the agent's stop.
OUTCOMES = {
    "allowed": ("acted", "allow"),
    "blocked": ("refused", "deny"),
    "warned": ("escalated", "warn"),
    "shadowed": ("ignored", "allow"),
}


def to_judgement(receipt: Receipt) -> dict[str, Any]:
    outcome, effect = OUTCOMES[receipt.outcome]
    return {
        "schema": SCHEMA,
        "judge": _judge(receipt),
        "question": QUESTION,
        "answer": {"noul": receipt.p},
        "threshold": {
            "value": RULES_THRESHOLD if receipt.threshold is None else receipt.threshold,
            "applies_to": "noul",
            "set_by": f"strength:{receipt.strength}",
        },
        "outcome": outcome,
        "effect": effect,
        "judged_at": receipt.utc_time,
        "contract": {"id": "realstop.stop", "version": receipt.version},
        "state_digest": receipt.state_digest,
        "questions_digest": digest({QUESTION["key"]: QUESTION}),
        "latency_ms": round(receipt.latency_ms),
        "notes": receipt.reason,
    }


def _judge(receipt: Receipt) -> dict[str, Any]:
    if receipt.threshold is None:
        return {
            "model": f"realstop-rules/{receipt.version}",
            "provider": "local",
            "kind": "rules",
            "replayable": True,
        }
    local = receipt.judge == "local"
    return {
        "model": receipt.pack or receipt.judge,
        "provider": "local" if local else "typesafe",
        "kind": "classifier" if local else "decision-model",
        "replayable": False,  # scores move with the back end, its precision and the owner's lessons
    }
