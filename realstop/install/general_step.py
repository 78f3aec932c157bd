"""The part of `setup` that adds the general judge, or switches it off."""

from contextlib import suppress

from realstop.errors import JudgeUnavailable
from realstop.install.pack_step import PackChoice, describe_pack_step
from realstop.install.terminal import download_progress, say
from realstop.server_link import ServerLink
from realstop.settings_file import update_settings
from realstop_server.general.catalogue import DEFAULT_MODEL

OFF = "none"
SERVER_SECONDS = 2.0


def general_choice(model: str, folder: str | None, hashes: str | None) -> PackChoice:
    """Refuses a name that is no general model's, before anything is changed."""
    from realstop_server.general.install import pinned_general

    if model != OFF:
        pinned_general(model or DEFAULT_MODEL, hashes)
    return PackChoice(model or DEFAULT_MODEL, folder, hashes)


def describe_general_step(model: PackChoice) -> str:
    return f"General questions: {'switch them off.' if model.name == OFF else describe_pack_step(model)}"


def ensure_general(model: PackChoice) -> None:
    from realstop_server.general.install import install_general

    if model.name == OFF:
        update_settings(general_model=None)
        say("The general judge is off. Its files stay in RealStop's home, under packs.")
    else:
        say(f"Installing and trying {model.name}:")
        with download_progress() as progress:
            install_general(model.name, model.folder, model.hashes, progress)
        say(f'{model.name} is verified. Try: realstop ask "Is this a bug report?" "Saving crashes the app"')
    with suppress(JudgeUnavailable), ServerLink(SERVER_SECONDS) as link:
        link.request("GET", "/v1/models")  # a running server then loads the model, or frees it
