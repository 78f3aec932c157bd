import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """Keep every test away from the real home, and from the settings of an agent that runs the tests."""
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface"))
    for name in list(os.environ):
        if name.startswith(("REALSTOP_", "CLAUDE", "CODEX_", "XDG_", "TYPESAFE_")):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("REALSTOP_HOME", str(home / "realstop"))
    return home


@pytest.fixture
def no_clients(tmp_path, monkeypatch):
    """Work outside any repository, on a computer where no client's program can be found."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("realstop.install.places.which", lambda name: None)
