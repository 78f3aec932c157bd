import re
import tomllib
from pathlib import Path

import pytest

from realstop import gates, regex_cache, rules
from realstop.evidence import calls, consent, reply, request
from realstop.evidence.phrases import Phrase
from realstop.home import ensure_home

SOURCE = r"^(?P<verb>run|fix) (\w+)"


@pytest.fixture(autouse=True)
def cache(monkeypatch):
    monkeypatch.setattr(regex_cache, "_kept", None)  # and so again after the test
    regex_cache.load()
    return Path(ensure_home(), regex_cache.CACHE)


def test_a_kept_pattern_equals_a_fresh_one_and_is_not_compiled_again(monkeypatch):
    modules = (calls, consent, gates, reply, request, rules)
    sources = [
        each.source for module in modules for each in vars(module).values() if isinstance(each, Phrase)
    ]
    assert len(sources) > 20
    fresh = [re.compile(source, re.MULTILINE) for source in (SOURCE, *sources)]
    for pattern in fresh:
        regex_cache.compile_constant(pattern.pattern, re.MULTILINE)
    regex_cache.save()
    regex_cache.load()

    with monkeypatch.context() as patch:
        patch.setattr(re, "compile", None)
        patch.setattr(regex_cache, "_program", None)
        kept = [regex_cache.compile_constant(pattern.pattern, re.MULTILINE) for pattern in fresh]
    assert kept == fresh  # patterns compare by their compiled code
    assert kept[0].search("\nfix it").group("verb", 2) == ("fix", "it")


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-9] + b"\x07" + data[-8:], lambda data: b"9" + data]
)
def test_a_damaged_or_foreign_cache_is_rebuilt(damage, cache):
    regex_cache.compile_constant(SOURCE)
    regex_cache.save()
    sound = cache.read_bytes()
    cache.write_bytes(damage(sound))
    regex_cache.load()
    assert regex_cache.compile_constant(SOURCE) == re.compile(SOURCE)
    regex_cache.save()
    assert cache.read_bytes() == sound


def test_a_python_with_other_internals_compiles_as_usual(monkeypatch):
    monkeypatch.setattr(regex_cache, "_internals", object())
    assert regex_cache.compile_constant(SOURCE) == re.compile(SOURCE)


def test_the_settings_are_parsed_again_only_when_they_change(cache):
    def must_not_parse(text):
        raise AssertionError(text)

    regex_cache.parse_once('mode = "soft"', tomllib.loads)
    regex_cache.save()
    regex_cache.load()
    assert regex_cache.parse_once('mode = "soft"', must_not_parse) == {"mode": "soft"}
    assert regex_cache.parse_once('mode = "block"', tomllib.loads) == {"mode": "block"}
    dated = "pause = 2030-01-31T18:00:00Z"
    assert regex_cache.parse_once(dated, tomllib.loads) == tomllib.loads(dated)
