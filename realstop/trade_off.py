"""What each strength gains and costs, as far as that is known for the judge in use."""

import json
from pathlib import Path

import realstop_pack
from realstop.judges import STRENGTHS, WRONG_BLOCK_BUDGETS
from realstop.settings import Settings

RESULTS = Path(realstop_pack.__file__).with_name("results.json")
MEASURED_PACK = "evidence"
DECISIONTUNE_COST = (
    "The decisiontune pack keeps its published thresholds, and counts optional offers as hand-backs.\n"
    "Its publishers report 67.5% of hand-backs caught and 15.8% wrong blocks, on one developer's turns."
)


def describe_trade_off(settings: Settings) -> str:
    if settings.judge == "jev":
        from realstop.judges.jev import THRESHOLDS

        bars = {strength: f"blocks at p >= {bar:g}" for strength, bar in THRESHOLDS.items()}
        return _table("Neither catches nor wrong blocks have been measured for jev:", bars, settings)
    if settings.judge == "local" and settings.pack == "decisiontune":
        return DECISIONTUNE_COST
    if measured := _measured(settings):
        lines = {
            strength: f"catches {figures['caught']:4.0%} of hand-backs, "
            f"wrongly blocks {figures['wrong_blocks']:.1%} of right stops"
            for strength, figures in measured.items()
        }
        return _table(f"Measured for the {settings.judge} judge on real development turns:", lines, settings)
    budgets = {
        strength: f"aims to block at most {budget:.1%} of right stops"
        for strength, budget in WRONG_BLOCK_BUDGETS.items()
    }
    return _table("These are budgets, not measurements:", budgets, settings)


def _measured(settings: Settings) -> dict[str, dict[str, float]] | None:
    if not RESULTS.is_file() or (settings.judge == "local" and settings.pack != MEASURED_PACK):
        return None
    figures: dict[str, dict[str, float]] = json.loads(RESULTS.read_bytes())["real_dev"][settings.judge]
    return figures


def _table(title: str, lines: dict[str, str], settings: Settings) -> str:
    rows = (f"{'*' if name == settings.strength else ' '} {name:<9} {lines[name]}" for name in STRENGTHS)
    return "\n".join((title, *rows))
