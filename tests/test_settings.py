import datetime
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from realstop.errors import RealStopError
from realstop.settings import MAX_RETENTION_DAYS, Settings, load_settings, settings_path
from realstop.settings_file import update_settings
from realstop.settings_values import READERS


def save(content):
    path = Path(settings_path())
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "repo/src").mkdir()
    return tmp_path / "repo"


def test_defaults_need_no_file_and_create_none():
    loaded = load_settings()
    assert (loaded.judge, loaded.strength, loaded.mode) == ("local", "moderate", "block")
    assert (loaded.paused, loaded.block_optional_offers, loaded.problems) == (False, False, ())
    assert (loaded.store_text, loaded.text_retention_days) == (True, 90)
    assert not os.path.exists(os.environ["REALSTOP_HOME"])


def test_a_first_format_file_opens():
    save(
        'format_version = 1\njudge = "jev"\nstrength = "hard"\nmode = "soft"\npack = "decisiontune"\n'
        'general_model = "owner/model"\nport = 0\npause = 2000-01-01T00:00:00Z\n'
        "block_optional_offers = true\n"
        'store_text = false\ntext_retention_days = 7\njev_url = "http://[::1]:9/"\njev_model = "mock"\n'
    )
    assert load_settings() == Settings(
        *("jev", "hard", "soft", "decisiontune", "owner/model", 0, 946_684_800.0),
        *(True, False, 7, "http://[::1]:9", "mock"),
    )


def test_bom_and_crlf_read_as_a_clean_file():
    save('\ufeff# für mich\r\n\r\nmode = "soft"  \r\n')
    assert load_settings() == Settings(mode="soft")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('strenght = "hard"', "`strenght` is not a setting. Did you mean `strength`?"),
        ('mode = "shadwo"', "`mode` must be block, soft or shadow. Did you mean `shadow`?"),
        ("mode = shadow", "line 2"),
        ("port = true", "`port` must be a whole number"),
        ('store_text = "no"', "`store_text` must be true or false"),
        ("pause = 12:30:00", "`pause` must be"),
        ("format_version = 2", "newer RealStop"),
        ('[realstop]\nmode = "soft"', "`[realstop]` is a table"),
        ('jev_url = "http://jev.invalid"', "must start with https://"),
        ('jev_url = "http://127.0.0.1.invalid"', "must start with https://"),
        ('jev_url = "https://me:hidden@jev.invalid"', "`jev_url` must be a URL"),
        ('api_key = "hidden"', "only from the keychain or the environment"),
        ("api_key = hidden", "Check `api_key`"),
        ("a = " + "[" * 1500, "nested too deeply"),
    ],
)
def test_a_problem_is_named_and_leaves_the_hook_with_the_rules(line, words):
    path = save(f'judge = "local"\n{line}\n')
    loaded = load_settings()
    assert loaded.judge == "rules"
    assert loaded.problems[0].startswith(str(path))
    assert words in loaded.problems[0]
    assert "hidden" not in " ".join(loaded.problems)
    with pytest.raises(RealStopError, match=r"settings\.toml"):
        loaded.checked()


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("pause = true\nmode = = oops", "paused", True),
        ("pause = 2999-01-01T00:00:00Z\n[", "paused", True),
        ("pause = True", "paused", True),
        ("paused = true", "paused", True),
        ('pause = "tomorrow"', "paused", True),
        ("pause = false\npause = true\npause = false", "paused", True),
        ("pause = False", "paused", False),
        ("pause = 2001-01-01\n[", "paused", False),
        ("mode = shadow", "mode", "shadow"),
        ("mode: “shadow”", "mode", "shadow"),
        ('[settings]\nmode = "shadow"', "mode", "shadow"),
        ('mode = "off"', "mode", "soft"),
        ('mode = "blokc"', "mode", "block"),
        ("this is not toml", "mode", "block"),
        ('strenght = "hard"', "strength", "moderate"),
        ("strength = hard", "strength", "moderate"),
        ('strength = "hard"\nport = = 1', "strength", "hard"),
        ('strenght = "light"', "strength", "light"),
        ("block_optional_offer = true", "block_optional_offers", False),
        ("store_txet = false", "store_text", False),
        ('text_retention_days = "365"', "text_retention_days", MAX_RETENTION_DAYS),
        ("text_retention_day = 1", "text_retention_days", 90),
    ],
)
def test_a_broken_file_can_only_make_the_hook_gentler(content, name, expected):
    save(content)
    loaded = load_settings()
    assert loaded.problems
    assert getattr(loaded, name) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("pause = true".encode("utf-16"), "UTF-8"),
        (b"#\n" * 40_000, "64 KB"),
        (b"a." * 9000, "a line of over"),
    ],
    ids=["utf-16", "large", "long line"],
)
def test_an_unreadable_file_blocks_nothing_and_stores_no_text(content, cause):
    path = save(content)
    loaded = load_settings()
    assert (loaded.mode, loaded.store_text) == ("soft", False)
    assert cause in loaded.problems[0]
    with pytest.raises(RealStopError, match=cause):
        update_settings(mode="block")
    assert path.read_bytes() == content


VALUES = [
    "true",
    "1",
    "nan",
    "[]",
    "{a=1}",
    '"soft"',
    '"\\u001b"',
    "0001-01-01",
    "9" * 30,
    "x",
    "",
    "{mode=[]}",
]
LINES = st.one_of(
    st.text(max_size=20),
    st.builds("{} = {}".format, st.sampled_from([*READERS, "mdoe", "paused"]), st.sampled_from(VALUES)),
)


@hypothesis_settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(LINES, max_size=6))
def test_any_content_gives_usable_settings(lines):
    save("\n".join(lines))
    loaded = load_settings()
    for key in ("judge", "strength", "mode", "port", "store_text", "text_retention_days", "jev_url"):
        assert READERS[key](getattr(loaded, key)) == getattr(loaded, key)
    assert isinstance(loaded.pause, float)
    assert all(problem.isprintable() for problem in loaded.problems)


def test_a_repository_may_pause_and_soften(repository):
    file = repository / ".realstop.toml"
    file.write_text('pause = true\nmode = "shadow"\nstrength = "light"\nblock_optional_offers = false')
    update_settings(block_optional_offers=True)
    expected = Settings(pause=float("inf"), mode="shadow", strength="light", softened_by=str(file))
    assert load_settings(str(repository / "src")) == expected


def test_a_repositorys_typo_does_not_lower_what_it_did_not_mean_to(repository):
    update_settings(strength="hard")
    (repository / ".realstop.toml").write_text('strenght = "hard"')
    loaded = load_settings(str(repository))
    assert (loaded.judge, loaded.strength, loaded.softened_by) == ("local", "hard", None)


def test_a_repository_may_not_harden_or_resume(repository):
    owners = update_settings(pause=True, mode="shadow", strength="light")
    (repository / ".realstop.toml").write_text(
        'pause = false\nmode = "soft"\nstrength = "hard"\nblock_optional_offers = true'
    )
    assert load_settings(str(repository)) == owners


@pytest.mark.parametrize(
    "line", ['judge = "jev"', 'jev_url = "https://jev.invalid"', 'approvals = ["deploy"]', "port = 1"]
)
@pytest.mark.parametrize("rest", ["", "\nbroken"])
def test_a_repository_may_set_nothing_else(repository, line, rest):
    (repository / ".realstop.toml").write_text(line + rest)
    loaded = load_settings(str(repository))
    assert loaded._replace(problems=()) == Settings()
    assert ".realstop.toml" in loaded.problems[0]
    assert rest or f"`{line.split()[0]}`" in loaded.problems[0]


def test_a_file_above_the_repository_does_not_count(repository):
    (repository.parent / ".realstop.toml").write_text("pause = true")
    assert not load_settings(str(repository)).paused


def test_a_pipe_in_place_of_the_file_is_not_opened(repository):
    os.mkfifo(repository / ".realstop.toml")
    assert "not a file" in load_settings(str(repository)).problems[0]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_writing_keeps_comments_order_and_line_endings(newline):
    before = '# für mich\nformat_version = 1\n\nmode = "soft"  # while I try it\nport = 9000\n'
    path = save(before.replace("\n", newline))
    update_settings(mode="shadow", port=None, strength="light")
    after = '# für mich\nformat_version = 1\n\nmode = "shadow"  # while I try it\nstrength = "light"\n'
    assert path.read_bytes() == after.replace("\n", newline).encode()


def test_writing_goes_through_a_link_and_adds_the_version(tmp_path):
    (target := tmp_path / "dotfiles.toml").write_text("port = 9000")
    (link := save("")).unlink()
    link.symlink_to(target)
    update_settings(pause=datetime.datetime(2999, 1, 1, tzinfo=datetime.UTC))
    assert link.is_symlink()
    assert target.read_text() == "port = 9000\nformat_version = 1\npause = 2999-01-01T00:00:00Z\n"


@pytest.mark.parametrize(
    ("content", "changes"),
    [
        ("mode = ", {"pause": True}),
        ("mdoe = 1", {"pause": True}),
        ("", {"port": 70_000}),
        ("", {"colour": 1}),
    ],
)
def test_nothing_is_written_unless_the_result_is_sound(content, changes):
    path = save(content)
    with pytest.raises(RealStopError, match="Nothing was changed"):
        update_settings(**changes)
    assert path.read_text() == content


def test_setting_the_broken_key_mends_the_file():
    save('mode = "shadwo"')
    assert update_settings(mode="soft") == load_settings() == Settings(mode="soft")


def test_simultaneous_changes_are_all_kept():
    changes = {"mode": "soft", "port": 1, "strength": "hard", "judge": "rules", "store_text": False}
    with ThreadPoolExecutor(len(changes)) as pool:
        list(pool.map(lambda key: update_settings(**{key: changes[key]}), changes))
    assert load_settings() == Settings(**changes)


def test_the_hooks_imports_stay_light():
    update_settings(mode="soft")
    script = (
        "import sys; from realstop import approvals, redact, settings;"
        "assert settings.load_settings('.').mode == 'soft'; print(*sys.modules)"
    )
    root = Path(__file__).parent.parent
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=root, text=True).split()
    assert not {"pathlib", "difflib", "tempfile", "subprocess", "http.client", "dataclasses"} & set(loaded)
