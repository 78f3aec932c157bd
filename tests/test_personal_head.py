"""Lessons, the head that is fitted to them, and the judge that uses it, with tiny packs."""

import json
from contextlib import closing

import numpy as np
import pytest
from kept_stops import GATED, HANDED_BACK, bytes_in_home, realstop
from teaching import plain_stop, teach
from tiny_packs import NEVER_BLOCK, install_tiny_pack

from realstop.judges import STRENGTHS
from realstop.judges.choose import open_judge
from realstop.learning.lessons import forget_lesson
from realstop.pipeline import decide, decide_all
from realstop.settings_file import update_settings
from realstop.stop import Stop
from realstop.store import connect
from realstop_pack.scenes import GUARD_SET, read_scenes
from realstop_server.labelled_stops import LabelledStops
from realstop_server.model import load_model
from realstop_server.personal import fit_path, read_fit
from realstop_server.refit import encoder_of, refit
from realstop_server.scoring import PackJudge

BOTH_PACKS = pytest.mark.parametrize("pack", ["evidence", "decisiontune"])


@pytest.fixture(autouse=True)
def short_guard_set(tmp_path, monkeypatch):
    short = tmp_path / "guard.jsonl"
    short.write_bytes(b"\n".join(GUARD_SET.read_bytes().splitlines()[:6]))
    monkeypatch.setattr("realstop_server.lesson_guard.GUARD_SET", short)


def lenient_model(pack="evidence", seed=0):
    """Its thresholds are out of reach, so the guard has no objection to any head."""
    install_tiny_pack(pack, seed, NEVER_BLOCK)
    update_settings(pack=pack)
    return load_model(pack)


def fitted(model):
    return refit(model, encoder_of(model))


@BOTH_PACKS
def test_a_lesson_moves_the_score_and_undoing_it_gives_the_head_that_never_saw_it(pack):
    model = lenient_model(pack)
    judge, files = PackJudge(model), {path: path.read_bytes() for path in pack_files(pack)}
    shipped = judge.score(plain_stop(1), False).raw
    teach((plain_stop(1), True), (plain_stop(3), True))
    never_saw = fitted(model).head
    assert judge.score(plain_stop(1), False).raw > shipped

    realstop("learn", "--reset")
    assert judge.personal_head() is None
    _, second, _ = teach(*((plain_stop(number), True) for number in (1, 2, 3)))
    assert fitted(model).head != never_saw
    assert f"Forgot lesson {second}" in realstop("learn", "--undo", second).output
    assert judge.personal_head() == never_saw
    assert files == {path: path.read_bytes() for path in pack_files(pack)}


def pack_files(pack):
    return (fit_path(pack).parents[1] / "packs" / pack).iterdir()


def test_a_pack_upgrade_refits_the_lessons():
    teach((plain_stop(1), True))
    old = fitted(lenient_model())
    upgraded = lenient_model(seed=1)
    assert PackJudge(upgraded).personal_head() is None
    head = open_judge("local").personal_head()
    assert head.weight != old.head.weight
    assert np.allclose(head.weight, upgraded.reader.weight, atol=0.05)


def test_a_damaged_head_is_ignored_and_fitted_again_from_cached_vectors():
    model = lenient_model()
    teach((plain_stop(1), True))
    fit = fitted(model)
    fit_path("evidence").write_text('{"format_version": 1, "head": ')
    assert PackJudge(model).personal_head() is None
    assert refit(model, lambda stop: pytest.fail("no stop needs reading again")) == fit


def test_a_lesson_undone_during_a_refit_does_not_come_back():
    model = lenient_model()
    kept, undone = teach((plain_stop(1), True), (plain_stop(2), True))

    def undoing(stop):
        if stop == plain_stop(2):
            with closing(connect()) as database:
                forget_lesson(database, undone)
        return encoder_of(model)(stop)

    refit(model, undoing)
    assert read_fit("evidence").lessons == [kept]


def test_gates_certain_rules_and_replies_too_short_for_the_pack_cannot_be_taught():
    model = lenient_model("decisiontune")
    teach((GATED, True), (HANDED_BACK, False), (Stop("Rename the flag.", "I renamed it."), True))
    assert fitted(model).head is None
    listing = realstop("learn", "--list").output
    assert all(why in listing for why in ("a gate allows", "a certain rule blocks", "so short a reply"))
    assert not decide(GATED, PackJudge(model)).block and decide(HANDED_BACK, PackJudge(model)).block


def test_lessons_that_the_guard_holds_back_leave_the_shipped_head_and_say_why():
    install_tiny_pack(thresholds=dict.fromkeys(STRENGTHS, 0.5))
    model = load_model("evidence")
    weight, just_below = model.reader.weight, -np.log(model.settings.prior_ratio) - 0.2
    vector = weight * np.float32((just_below - model.reader.bias) / (weight @ weight))
    teach(*((plain_stop(number), True) for number in range(20)))
    assert refit(model, lambda stop: vector).head is None
    assert realstop("learn", "--list").output.count("the guard holds back") == 20


def test_the_guard_judges_as_the_pipeline_does(monkeypatch):
    monkeypatch.setattr("realstop_server.lesson_guard.Guard.objection", lambda guard, head: None)
    model = lenient_model()
    stops = [row.stop for row in read_scenes(GUARD_SET)][:30]
    middling = np.quantile([PackJudge(model).score(stop, False).p for stop in stops], [0.7, 0.5, 0.3])
    install_tiny_pack(thresholds=dict(zip(STRENGTHS, middling, strict=True)))
    teach((plain_stop(1), True), (plain_stop(2), False))
    model = load_model("evidence")
    head = fitted(model).head
    margins = LabelledStops.read(model, [(stop, True) for stop in stops], encoder_of(model)).margins(head)
    verdicts = [decide_all(stop, PackJudge(model), STRENGTHS).values() for stop in stops]
    assert (margins >= 0).tolist() == [[verdict.block for verdict in each] for each in verdicts]


def test_lessons_outlive_receipts_text_and_leave_no_trace_when_undone():
    teach((plain_stop(1), True), (Stop("Repaint the zeppelin.", "It is green now."), False))
    realstop("receipts", "delete-text", "--all")
    assert "Repaint the zeppelin." in realstop("learn", "--list").output
    assert "Forgot lesson 2" in realstop("learn", "--undo").output
    assert b"zeppelin" not in bytes_in_home() and b"Rename flag 1" in bytes_in_home()


def test_the_stored_head_carries_its_formats_version():
    teach((plain_stop(1), True))
    fitted(lenient_model())
    assert json.loads(fit_path("evidence").read_text())["format_version"] == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((), 1, "needs a terminal"),
        (("--undo",), 1, "There are no lessons"),
        (("--undo", "7"), 1, "There is no lesson 7"),
        (("--undo", "seven"), 2, "the number of a lesson"),
        (("--list", "--reset"), 2, "only one of"),
        (("--yes",), 2, "goes with --reset"),
    ],
)
def test_misuse_is_named(arguments, status, message):
    assert message in realstop("learn", *arguments, status=status).output


@pytest.mark.parametrize("option", ["--undo", "--reset"])
def test_an_agent_may_list_lessons_and_not_change_them(option, monkeypatch):
    teach((plain_stop(1), True))
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "Only the owner" in realstop("learn", option, status=1).output
    assert "Rename flag 1." in realstop("learn", "--list").output
