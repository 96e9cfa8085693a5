"""study.html, in a real browser."""

import base64
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edge
from edge.studies.figures.tables import StudyFigures
from edge.studies.folder import write_figures
from engines.items.item import Item
from engines.study.discovery import apply_template
from engines.study.moves import BY_ITEMS
from engines.study.result import SetApart, TimeStudy
from engines.study.tracks import TrackCollector
from tests.support.browser import browse
from tests.support.cameras.faces import detail
from tests.support.cameras.videos import number_of, numbered, write_video
from tests.support.people.handwork import filmed
from tests.support.people.jobs import as_performed, cycles, joints, study_of, timed, track_of

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="document.title=1"> {{ 7 * 7 }} & =SUM(A1)'
LONG_NAME = "fit_the_carrier_and_" * 6
BASE_CSS = Path(edge.__file__).parent / "console/static/css/base.css"


@pytest.fixture(scope="module")
def page():
    with browse() as page:
        yield page
    assert not page.errors and not page.refused


def show(page, study, folder, videos=None, takt=None):
    write_figures(StudyFigures(study, folder.name, takt), folder, videos or {})
    page.goto((folder / "study.html").as_uri())


def decoded(address):
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))


@pytest.fixture(scope="module")
def two_workers():
    ann, bob = as_performed(cycles(4)), as_performed(cycles(4, stoop=3.5))
    ann.tracks[0].source, bob.tracks[0].source = MARKUP.replace("/", ""), LONG_NAME
    study = study_of([*ann.cycles, *bob.cycles], [SetApart(ann.tracks[0], 33, 50, "break")])
    edits = [{"name": MARKUP, "adds_value": True}, {"adds_value": False}, {"name": LONG_NAME}, {}]
    steps = [s.model_copy(update=e) for s, e in zip(study.template.steps, edits, strict=True)]
    return replace(study, template=study.template.model_copy(update={"steps": tuple(steps)}))


def test_the_page_opens_with_the_findings_and_shows_each_figure(page, two_workers, tmp_path):
    show(page, two_workers, tmp_path, takt=9)
    assert page.locator("main section").first.get_attribute("id") == "findings"
    assert "4 of 8 cycles are over the takt of 9.0 s" in page.inner_text("#findings")

    takt = page.locator("#run-chart .takt").bounding_box()["y"]
    tops = [bar.bounding_box()["y"] for bar in page.locator("#run-chart .bar").all()]
    assert [top < takt for top in tops] == [False] * 4 + [True] * 4
    assert page.locator("#run-chart .break").count() == 1
    assert page.locator("#histogram b").all_inner_texts() == ["4", "4"]
    assert "stoop" in page.inner_text("#different")

    stoops = [one.bounding_box()["height"] for one in page.locator(".block.no-value").all()]
    assert stoops[1] / stoops[0] == pytest.approx(3.5 / 2, rel=0.02)
    assert page.locator(".left-lane .moving").count() and page.locator("#time-use .working").count()
    assert page.locator(".pair tr", has_text="stoop").locator(".tag").inner_text() == "longer"
    assert "load: none" in page.inner_text("#assumed")
    assert "70°" in page.locator("#postures article", has_text="stoop").inner_text()

    assert page.evaluate("[...document.images].filter(one => one.naturalWidth).length") == 8
    assert decoded(page.locator("#steps source").first.get_attribute("srcset")).n_frames > 5
    assert page.locator("#steps .name").first.inner_text() == MARKUP


@pytest.mark.parametrize(("width", "media"), [(768, "screen"), (1920, "screen"), (700, "print")])
def test_nothing_runs_out_of_its_box(page, two_workers, tmp_path, width, media):
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(media=media)
    show(page, two_workers, tmp_path, takt=9)
    wide = """[...document.querySelectorAll("html, section, article")]
        .filter(one => one.scrollWidth > one.clientWidth).map(one => one.id || one.tagName)"""
    assert page.evaluate(wide) == []
    page.emulate_media(media="screen")


def test_it_has_the_consoles_colours_and_prints_in_the_light_ones(page, two_workers, tmp_path):
    show(page, two_workers, tmp_path)
    colours = {}
    for media, scheme in ("print", "dark"), ("screen", "dark"), ("screen", "light"):
        page.emulate_media(media=media, color_scheme=scheme)
        value = "getComputedStyle(document.body).getPropertyValue('--text')"
        colours[media, scheme] = page.evaluate(value)
        assert f"--text: {colours[media, scheme]};" in BASE_CSS.read_text()
    assert colours["print", "dark"] == colours["screen", "light"] != colours["screen", "dark"]


def test_a_steps_loop_and_its_posture_come_from_the_video(page, tmp_path):
    video = write_video(tmp_path / "bench.mp4", map(numbered, range(40)), rate=10)
    study = study_of([timed(track_of(joints(cycles(1))), 1.0, [(0, 1.0), (1, 1.0)])])
    show(page, study, tmp_path, videos={"bench": video})
    stills = [decoded(one.get_attribute("src")) for one in page.locator("#steps img").all()]
    assert [number_of(np.asarray(still)) for still in stills] == [14, 24]
    posture = decoded(page.locator("#postures img").first.get_attribute("src"))
    assert 10 <= number_of(np.asarray(posture)) < 20


def test_a_face_is_blurred_unless_clear_pictures_are_asked_for(page, data, tmp_path):
    heads = {}
    for style in "clear", "blurred":
        video = data / "video/home/s2-adl23.mp4"
        page.goto(
            edge.study(video, tmp_path, cycle=(0.2, 2.8), end=3, pictures=style).page.as_uri()
        )
        heads[style] = np.asarray(decoded(page.locator("#postures img").first.get_attribute("src")))
    changed = np.abs(heads["clear"].astype(int) - heads["blurred"]).max(axis=2) > 30
    rows, columns = (slice(*np.percentile(at, [5, 95]).astype(int)) for at in changed.nonzero())
    assert detail(heads["blurred"][rows, columns]) < detail(heads["clear"][rows, columns]) / 2
    assert changed.mean() < 0.2


def test_arms_alone_that_move_things_have_times_and_no_posture(page, tmp_path):
    path = [(t, (0.2 + 0.6 * (t % 4 > 0), 0.5)) for t in range(0, 18, 2)]
    collector = TrackCollector("desk")
    collector.add(filmed(16, right=path))
    for t in range(0, 16, 2):
        change = "put" if t % 4 else "taken"
        collector.add_items([Item(change, t + 0.5, t + 1, "right", None, {}, None, 1.0)])
    show(page, apply_template(BY_ITEMS, collector.tracks(), "job"), tmp_path)
    assert page.locator("#run-chart .bar").count() == 4 and page.locator("#steps img").count() == 2
    assert "does not show the work to be safe" in page.inner_text("#postures")
    assert "walking is not known" in page.inner_text("#hands")


def test_a_shift_of_cycles_makes_a_small_page(page, tmp_path):
    track, times = track_of(joints(cycles(1))), np.random.default_rng(0).normal(2, 0.2, (3000, 4))
    passes = [
        timed(track, 1 + 9.6 * n, list(enumerate(row))) for n, row in enumerate(times.tolist())
    ]
    show(page, study_of(passes), tmp_path, takt=8.5)
    assert page.locator("#run-chart path").count() == 2
    assert sum(map(int, page.locator("#histogram b").all_inner_texts())) == 3000
    assert (tmp_path / "study.html").stat().st_size < 2**20
    assert len((tmp_path / "cycles.csv").read_text().splitlines()) == 3001


def test_with_no_timed_cycle_or_none_at_all_the_page_says_so(page, tmp_path):
    track = track_of(joints(cycles(1)))
    show(page, study_of([timed(track, 1, [(0, 2.0), (1, 2.0)], is_interrupted=True)]), tmp_path)
    assert "none is timed" in page.inner_text("#findings") and "None" not in page.inner_text("main")
    show(page, TimeStudy([track]), tmp_path)
    assert page.locator("h2").all_inner_texts() == ["Nothing repeats"]
