"""Settings as the commands describe them."""

import time

from realstop.settings import FOR_EVER, Settings

MODE_EFFECTS = {
    "block": "a hand-back sends the agent back to work",
    "soft": "a hand-back is shown to you, and the stop goes through",
    "shadow": "a hand-back is only recorded",
}


def describe_judge(settings: Settings) -> str:
    if settings.judge == "local":
        return f"local (the {settings.pack} pack, on this computer)"
    if settings.judge == "jev":
        return f"jev ({settings.jev_model} at {settings.jev_url})"
    return "rules (phrases and tool evidence, with no model)"


def describe_mode(settings: Settings) -> str:
    return f"{settings.mode} ({MODE_EFFECTS[settings.mode]})"


def describe_pause(settings: Settings) -> str:
    if settings.pause == FOR_EVER:
        return "paused"
    return time.strftime("paused until %Y-%m-%d %H:%M %Z", time.localtime(settings.pause))
