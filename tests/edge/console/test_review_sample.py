"""The accuracy sample, as its recordings and its model come and go."""

import random
from pathlib import Path

import pytest

from edge.console.errors import HttpError
from edge.console.files import write_json
from edge.console.review.content import Content
from edge.console.review.queue import OpenedTake
from edge.console.review.sample import AccuracySample
from edge.console.review.take import INFO, Guesses, Take
from engines.spans import Span


@pytest.fixture
def sample(tmp_path):
    random.seed(0)
    return AccuracySample(tmp_path / "sample.json")


@pytest.fixture
def opened(tmp_path):
    def make(name, seconds, guess="walk", fingerprint=None):
        content = Content(fingerprint or name)
        take = Take(Path(name), "", "", "upload", ord(name), tmp_path, content=content)
        take.folder.mkdir(exist_ok=True)
        write_json(take.folder / INFO, {"end": seconds})
        return OpenedTake(take, Guesses("", "", [], {"1": [Span(0, seconds, guess)]}), {})

    return make


def answer_all(sample, takes, narrow=False):
    """Draws moments, says `walk` at each, and returns them."""
    for _ in range(2):  # as after a lost reply
        sample.draw(takes, [], narrow)
    for moment in (waiting := sample.describe(takes, [])["waiting"]):
        sample.answer(moment["number"], "walk", None)
    return waiting


def facts(sample, takes, *keys):
    described = sample.describe(takes, [])
    return tuple(described[key] for key in keys)


def test_each_recording_is_drawn_from_by_its_time_and_a_copy_not_at_all(sample, opened):
    takes = [opened("a", 10, "sit"), opened("b", 30), opened("c", 10, fingerprint="a")]
    for _ in range(10):
        answer_all(sample, takes)
    assert facts(sample, takes, "count", "covered", "uncovered") == (200, ["a", "b"], [])
    assert sample.describe(takes, [])["right"] == pytest.approx(150, abs=15)


def test_a_recording_that_is_opened_later_is_named_only_by_a_sample_that_covers_it(sample, opened):
    answer_all(sample, takes := [opened("a", 10)])
    takes.append(opened("b", 1e6, "sit"))
    answer_all(sample, takes, narrow=True)
    assert facts(sample, takes, "right", "count", "covered", "uncovered") == (40, 40, ["a"], ["b"])
    answer_all(sample, takes)
    assert facts(sample, takes, "right", "count", "covered") == (0, 20, ["a", "b"])
    (earlier,) = sample.describe(takes, [])["earlier"]
    assert (earlier["right"], earlier["covered"]) == (40, ["a"])


def test_a_recording_that_grows_is_covered_only_as_far_as_it_went(sample, opened):
    answer_all(sample, [opened("a", 10)])
    grown = [opened("a", 1000)]
    assert max(moment["t"] for moment in answer_all(sample, grown, narrow=True)) <= 10
    assert facts(sample, grown, "covered", "uncovered") == (
        ["the first part of a"],
        ["the rest of a"],
    )


def test_the_answers_judge_another_model_where_it_has_not_learned(sample, opened):
    a, b = opened("a", 10), opened("b", 10)
    in_a = sum(moment["take"] == a.take.id for moment in answer_all(sample, [a, b]))
    assert not sample.describe([a], [b.take.id])["is_ready"]
    keys = "right", "count", "left_out", "covered"
    assert facts(sample, [opened("a", 10, "sit")], *keys) == (0, in_a, 20 - in_a, ["a"])
    assert facts(sample, [a, b], *keys) == (20, 20, 0, ["a", "b"])
    sample.forget([b.take.id])
    assert facts(sample, [a, b], *keys) == (in_a, in_a, 20 - in_a, ["a"])


def test_an_answer_is_changed_only_by_one_who_saw_it(sample, opened):
    answer_all(sample, [opened("a", 10)])
    sample.answer(0, "walk", None)  # as after a lost reply
    for action in ("sit", None):
        with pytest.raises(HttpError, match="answered “walk”"):
            sample.answer(0, action, None)
    sample.answer(0, "sit", "walk")
    assert sample.moment(0).answer == "sit"
