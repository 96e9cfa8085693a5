"""The manual's examples, taken from its pages as they stand."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

from calibration.poses import STANDARD
from edge.cli import application
from edge.config import load_config
from research.synthetic.filming import film, standing
from tests.support.cameras.software_camera import record
from tests.support.cameras.videos import numbered, write_video
from tests.support.mocap.motion import express
from tests.support.mocap.writers import write_bvh
from tests.support.pipeline import Tracker, edge, until, work, write_take
from tests.support.ports import free_endpoint

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
# These wait for Ctrl-C, or take minutes, hardware or other people's data, so they are only parsed.
NOT_RUN = re.compile(
    r"edge (view( shift.mcap)?$|events|capture|build|bench|soak|reproduce|train ddskel)"
    r"|--runtimes|data/|realsense.yaml|site.yaml|--ray|report .*--from"
)
BRIEFLY = {"run": ["--duration", 1], "train": ["--steps", 2]}


def blocks(language, *pages):
    texts = (PAGES[page].read_text() for page in pages or PAGES)
    return [code for text in texts for code in re.findall(f"```{language}\n(.*?)```", text, re.S)]


def commands():
    lines = "".join(blocks("sh")).replace("\\\n", "").replace("&&", "\n").splitlines()
    words = (shlex.split(line.partition(" > ")[0], comments=True) for line in lines)
    return [line[1:] for line in words if line[:1] == ["edge"]]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / (target or page)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_command_is_one_that_edge_takes():
    for words in commands():
        command, rest = typer.main.get_command(application(words[0])), list(words)
        while hasattr(command, "commands"):
            command = command.commands[rest.pop(0)]
        assert command.make_context(words[0], rest).params, words


@pytest.mark.long
def test_the_commands_run_in_the_order_in_which_they_are_given(tmp_path):
    edge("init", cwd=tmp_path)  # what a checkout has
    ready, endpoint = tmp_path / "deploy/warehouse.yaml", free_endpoint()
    ready.write_text(ready.read_text().replace("tcp://127.0.0.1:5555", endpoint))
    (recording,) = blocks("yaml", "recording.md")
    own = f"state_dir: state\nevents: {{endpoint: '{endpoint}'}}"
    (tmp_path / "shift.yaml").write_text(recording + own)
    edge("run", "--config", "shift.yaml", "--duration", 3, cwd=tmp_path)
    for name in ("takes/take", "site/take", "recordings/p01-monday", "recordings/p03-monday"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_take(tmp_path / f"{name}.csv", *work(len(name), 30))
    write_bvh(tmp_path / "take.bvh", express(work(0, 3)[1], "bvh-joints"), 10)
    record(tmp_path / "shift.db3", [film([standing()], t=i / 15) for i in range(4)])
    write_video(tmp_path / "clip.mp4", map(numbered, range(5)))

    distinct = dict.fromkeys(map(tuple, commands()))
    ran = [words for words in distinct if not NOT_RUN.search(shlex.join(["edge", *words]))]
    assert len(ran) >= 12
    for words in ran:
        found = [name for word in words for name in sorted(tmp_path.glob(word)) or [word]]
        edge(*found, *BRIEFLY.get(words[0], []), cwd=tmp_path)


@pytest.mark.parametrize("text", [text for text in blocks("yaml") if "joints:" not in text])
def test_every_config_loads(tmp_path, text):
    shutil.copytree(Path(__file__).parent / "stored/6/study", tmp_path / "studies/packing")
    (tmp_path / "example.yaml").write_text(text)
    assert yaml.safe_load(text).keys() <= load_config(tmp_path / "example.yaml").model_fields_set


def test_the_layout_maps_its_names(tmp_path):
    (text,) = (text for text in blocks("yaml") if "joints:" in text)
    (tmp_path / "ours.yaml").write_text(text)
    ours = ["shoulder", "elbow", "wrist", "hip"]
    standard = [f"{side}_{joint}" for joint in ours for side in ("left", "right")]
    take = write_take(tmp_path / "take.csv", *work(0, 30)[:2]).read_text()
    for joint, name in zip(standard, yaml.safe_load(text)["order"], strict=True):
        take = take.replace(joint, name)
    (tmp_path / "take.csv").write_text(take)
    edge("convert", "take.csv", "out.csv", cwd=tmp_path, status=2)
    edge("convert", "take.csv", "out.csv", "--layout", "ours.yaml", cwd=tmp_path)
    assert "left_wrist_x" in (tmp_path / "out.csv").read_text()


def test_the_programs_feed_a_pipeline_and_hear_its_events(pipeline, tmp_path):
    source = Tracker().source
    pipeline.start(source)
    times, xyz, _ = work(0, 20)
    frames = [
        (t, "ann", dict(zip(STANDARD, joints, strict=True)))
        for t, joints in zip(times.tolist(), xyz.tolist(), strict=True)
    ]
    (feeder,) = blocks("python", "sources.md")
    feeder = feeder.replace("my_tracker()", repr(frames))
    (tmp_path / "feeder.py").write_text(feeder.replace("tcp://127.0.0.1:5550", source["endpoint"]))

    listeners = blocks("python", "events.md", "README.md")
    heard = {tmp_path / f"heard-{n}": code for n, code in enumerate(listeners)}
    programs = []
    try:
        for path, code in heard.items():
            code = code.replace("tcp://127.0.0.1:5555", pipeline.endpoint)
            with path.open("w") as out:
                programs.append(subprocess.Popen([sys.executable, "-c", code], stdout=out))

        def fed_and_heard():  # a plain subscriber misses what is sent while it connects
            subprocess.run([sys.executable, tmp_path / "feeder.py"], check=True)
            return all("ann" in path.read_text() for path in heard)

        until(fed_and_heard)
    finally:
        for program in programs:
            program.kill()
    plain = ast.literal_eval((tmp_path / "heard-0").read_text().splitlines()[0])
    assert plain in pipeline.stop()
    assert (tmp_path / "heard-1").read_text().startswith("1 start ann ")
