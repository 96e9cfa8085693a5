"""Measures time studies and their templates on real work: `python -m research.study DATA`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

import edge
from calibration.poses import Poses
from engines.items.item import Item
from engines.records import WorkRecord
from engines.study.discovery import make_study
from engines.study.result import TimeStudy
from engines.study.tracks import TrackCollector, WorkTrack
from engines.work.templates.template import Template
from research.accuracy.scoring import takes_in
from research.assembly import STEPS, cycle_of, records_of, without

BOX_TAKES = "s1", "s2", "s3-1", "s3-2", "s4"
ONCE_A_ROUND = "rod_stand_pick_up_top"  # of UW-IOM's script, which each person does three times
OF_ARMS = "handling/test/seedo/wooden_blocks.mp4", "handling/train/intel_bottles/bottles.mp4"
WITH_NO_CYCLE = "video/home/s1-adl16.mp4", "video/seated-checkout.mp4"


def box_take(data: Path, name: str) -> Poses:
    return takes_in(data / f"box-lifting/{name}.csv")[0]


def joined(*takes: Poses) -> Poses:
    """The takes one after another, as one person's, with no labels."""
    whole, interval = Poses.join(takes), np.median(np.diff(takes[0].t))
    starts = np.cumsum([0, *(np.ptp(take.t) + interval for take in takes)])
    t = np.concatenate([take.t - take.t[0] + at for take, at in zip(takes, starts, strict=False)])
    return replace(whole, t=t, person=["1"] * len(t), action=None)


def tracks_of(poses: Poses, items: Sequence[Item] = (), source: str = "bench") -> list[WorkTrack]:
    collector = TrackCollector(source)
    collector.add(poses)
    collector.add_items(items)
    return collector.tracks()


def study_of(poses: Poses) -> TimeStudy:
    return make_study(tracks_of(poses), "job")


def template_of(poses: Poses) -> Template:
    template = study_of(poses).template
    assert template
    return template


def cycle_times(study: TimeStudy) -> list[float]:
    return [cycle.record["duration"] for cycle in study.cycles if cycle.is_timed]


def follow(template: Template, poses: Poses) -> tuple[list[WorkRecord], list[str]]:
    """Follows a take live. Returns its cycles, and the steps for which an alert was raised."""
    procedures = [{"name": "job", "template": template}]
    records = records_of("warehouse", replace(poses, action=None), procedures=procedures)
    raised = [r["step"] for r in records if r["type"] == "alert" and r["state"] == "raised"]
    return [record for record in records if record["type"] == "cycle"], raised


def step_f1(cycles: Sequence[WorkRecord], poses: Poses) -> float:
    """F1@50 of the cycles' steps against the labels, in percent."""
    visits, hits = [visit for cycle in cycles for visit in cycle["steps"]], set()
    for visit in visits:
        inside = (visit["t"] <= poses.t) & (poses.t < visit["t"] + visit["duration"])
        labelled = np.array(poses.action) == visit["name"]
        if 2 * (inside & labelled).sum() >= (inside | labelled).sum():
            hits.add(visit["name"])
    return 200 * len(hits) / (len(visits) + len(STEPS))


def measure_boxes(data: Path) -> None:
    known = pd.read_csv(data / "box-lifting/cycles.txt").eval("time = end - start")
    medians, takes = known.groupby("take").time.median(), {n: box_take(data, n) for n in BOX_TAKES}
    templates = {name: template_of(take) for name, take in takes.items()}
    for name, take in takes.items():
        times = cycle_times(study_of(take))
        theirs = medians.get(name, np.nan)
        print(f"{name}: {times}, median {np.median(times):.2f} s, authors' {theirs:.2f} s")
    for learned, other in permutations(takes, 2):
        cycles, raised = follow(templates[learned], takes[other])
        complete = sum(cycle["complete"] for cycle in cycles)
        print(f"{learned} on {other}: {complete} of {len(cycles)} complete, alerts for {raised}")


def measure_assembly(data: Path) -> None:
    for learned, other in permutations([cycle_of(str(data), number) for number in (1, 2)]):
        labelled = [f"{np.ptp(one.t[np.isin(one.action, STEPS)]):.1f}" for one in (learned, other)]
        print(f"joined: {cycle_times(study_of(joined(learned, other)))}, labelled {labelled}")
        template = template_of(learned)
        cycles, raised = follow(template, other)
        print(f"  live: F1@50 {step_f1(cycles, other):.0f}, alerts for {raised}")
        cuts = {step: follow(template, without(other, step))[1] for step in STEPS}
        wrong = {step: blamed for step, blamed in cuts.items() if blamed != [step]}
        print(f"  a cut step alone is named for {len(STEPS) - len(wrong)} of 12; else {wrong}")


def measure_shelves(data: Path) -> None:
    takes = {path.stem: takes_in(path)[0] for path in sorted(data.glob("uw-iom/test/*.csv"))}
    templates = {}
    for name, take in takes.items():
        is_it = np.array(take.action) == ONCE_A_ROUND
        rounds = np.diff(take.t[1:][is_it[1:] & ~is_it[:-1]]).round(1)
        study = study_of(replace(take, action=None))
        templates[name] = study.template
        print(f"{name}: {cycle_times(study)} of {len(study.cycles)} passes, labelled {rounds}")
    pairs = [(templates[learned], takes[other]) for learned, other in permutations(takes, 2)]
    print(f"on each other, {3 * len(pairs)} rounds: {_totals(pairs)}")


def measure_strangers(data: Path) -> None:
    """Follows people who never do the job, so that any record is false."""
    takes = takes_in(data / "kard/test") + takes_in(data / "hdm05/test")
    minutes = sum(np.ptp(take.t) for take in takes) / 60
    for name, example in ("lifting", box_take(data, "s2")), ("assembly", cycle_of(str(data), 1)):
        template = template_of(example)
        print(f"{name}, on {minutes:.0f} min: {_totals([(template, take) for take in takes])}")


def _totals(pairs: Sequence[tuple[Template | None, Poses]]) -> str:
    results = [follow(template, take) for template, take in pairs if template]
    complete = [cycle["complete"] for cycles, _ in results for cycle in cycles]
    alerts = sum(len(raised) for _, raised in results)
    return f"{sum(complete)} complete cycles, {complete.count(False)} others, {alerts} alerts"


def measure_videos(data: Path) -> None:
    for name in (*OF_ARMS, *WITH_NO_CYCLE):
        print(name, [(one["t"], one["duration"]) for one in edge.study(data / name).records])


if __name__ == "__main__":
    for measure in measure_boxes, measure_assembly, measure_shelves, measure_strangers:
        measure(Path(sys.argv[1]))
    measure_videos(Path(sys.argv[1]))
