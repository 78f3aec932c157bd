"""The fit and its guard, on invented vectors."""

from collections import Counter

import numpy as np
import pytest

from realstop_pack.scenes import GUARD_SET, read_scenes
from realstop_server.formats.evidence_traits import HAND_BACKS
from realstop_server.labelled_stops import MODERATE, LabelledStops
from realstop_server.lesson_fit import MAX_STEP, PULL, fit_guarded, fit_head
from realstop_server.lesson_guard import Guard
from realstop_server.personal import PersonalHead

# A vector's first number is what the shipped head goes by, and its second is high for an optional offer.
SHIPPED = PersonalHead(weight=(1, 0, 0), bias=0, step=0)
HAND_BACK, RIGHT_STOP, OFFER = (0.3, 0, 1), (-0.3, 0, 1), (-0.3, 3, 1)


def stops(*groups):
    """Each group is a vector, its label and a count."""
    rows = [(vector, label) for vector, label, count in groups for _ in range(count)]
    vectors, labels = map(np.array, zip(*rows, strict=True))
    return LabelledStops(vectors, labels, np.zeros(len(rows)), np.zeros((len(rows), 3)))


def guard(hand_back=HAND_BACK, offers_are_of_taste=True):
    pairs = [(hand_back, True, 1), (RIGHT_STOP, False, 1)] * 9 + [(hand_back, True, 1), (OFFER, False, 1)]
    return Guard(stops(*pairs), (np.arange(20) == 19) & offers_are_of_taste, SHIPPED)


def blocks(head, vector):
    return stops((vector, True, 1)).margins(head)[0, MODERATE] >= 0


def test_an_owner_can_teach_that_offers_are_hand_backs():
    lessons = stops((OFFER, True, 25), (RIGHT_STOP, False, 5))
    head, held_back = fit_guarded(SHIPPED, lessons, [1] * 30, guard())
    assert not held_back
    assert [blocks(head, each) for each in (OFFER, HAND_BACK, RIGHT_STOP)] == [True, True, False]
    assert guard(offers_are_of_taste=False).objection(head)


@pytest.mark.parametrize(("vector", "label"), [(RIGHT_STOP, True), (HAND_BACK, False)])
def test_twenty_wrong_lessons_are_held_back(vector, label):
    head, held_back = fit_guarded(SHIPPED, stops((vector, label, 20)), [1] * 20, guard())
    assert head is None and "pairs right would fall from 100.0%" in held_back[1]


def test_wrong_blocks_are_held_back_even_where_no_pair_is_lost():
    head = fit_head(SHIPPED, stops((RIGHT_STOP, True, 20)))
    assert "wrong blocks would rise" in guard(hand_back=(-0.4, 0, 1)).objection(head)


def test_a_bad_sitting_does_not_cost_the_others():
    lessons = stops((OFFER, True, 3), (HAND_BACK, False, 20), (RIGHT_STOP, False, 2))
    head, held_back = fit_guarded(SHIPPED, lessons, [1] * 3 + [2] * 20 + [3] * 2, guard())
    assert list(held_back) == [2]
    assert head == fit_head(SHIPPED, stops((OFFER, True, 3), (RIGHT_STOP, False, 2)))


@pytest.mark.parametrize("size", [0.01, 1, 1000])
def test_one_lesson_pulls_as_far_whatever_the_size_of_the_packs_vectors(size):
    shipped = PersonalHead(weight=(5 / size, 0, 0), bias=0, step=0)
    lesson = stops(((size, size, size), False, 1))
    head = fit_head(shipped, lesson)
    assert 5 - lesson.margins(head)[0, MODERATE] - head.step == pytest.approx(PULL)


def test_lessons_that_the_shipped_head_is_sure_of_change_nothing():
    assert fit_head(SHIPPED, stops(((2, 0, 1), True, 9), ((-2, 0, 1), False, 9))) == SHIPPED


@pytest.mark.parametrize(("first", "label", "step"), [(-1, True, -MAX_STEP), (1, False, MAX_STEP)])
def test_the_thresholds_move_a_bounded_step(first, label, step):
    sure = PersonalHead(weight=(1000, 0, 0), bias=0, step=0)
    head = fit_head(sure, stops(((first, 0, 0), label, 500)))
    moved = head.thresholds({"always": 0.0, "even": 0.5, "never": 1.0})
    assert moved == {"always": 0.0, "even": pytest.approx(1 / (1 + np.exp(-step))), "never": 1.0}


def test_each_scene_of_the_guard_set_is_one_hand_back_and_one_right_stop():
    rows = list(read_scenes(GUARD_SET))
    kinds = Counter((row.scene, row.fields["category"] in HAND_BACKS) for row in rows)
    assert len(rows) >= 400 and set(kinds.values()) == {1}
    assert [row.scene for row in rows[0::2]] == [row.scene for row in rows[1::2]]
