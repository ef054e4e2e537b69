"""One set of defaults on all the short scenes, and what each signal adds to it."""

import csv
import functools
import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import videopatchcore as vpc
from videopatchcore.engine.hysteresis import PAUSE_S, RELEASE

SCENES = ("ped2", "avenue-part", "umn-lawn", "ped1-part", "alley-day", "station-bag", "highway", "campus-clouds")
# Where the incidents are, in pixels, for the scenes without masks in which they stay in one place.
PLACES = {"alley-day": (350, 100, 460, 185), "station-bag": (313, 195, 348, 235)}
POWERS = (2, 2.5, 3, 4)
WEIGHTS = (0.7, 1, 1.4)
WEIGHED = ("scene", "lingering", "direction")


@dataclass
class Scored:
    model: vpc.Model
    results: vpc.Results
    truths: list[np.ndarray]

    def events(self):
        return [[e for e in self.results.events if e.video == video.video] for video in self.results.scores]

    def figures(self):
        stretches = [[slice(e.first_frame, e.last_frame + 1) for e in each] for each in self.events()]
        return Figures.of(self.truths, [video.score for video in self.results.scores], stretches)


@dataclass
class Figures:
    auroc: float | None
    found: int
    ranges: int
    false_alarms: int

    @classmethod
    def of(cls, truths, scores, events):
        """`events` has each video's events, as slices of its frames."""
        found = ranges = false_alarms = 0
        for truth, stretches in zip(truths, events, strict=True):
            false_alarms += sum(not truth[stretch].any() for stretch in stretches)
            for start, end in np.flatnonzero(np.diff(truth, prepend=False, append=False)).reshape(-1, 2):
                ranges += 1
                found += any(stretch.start < end and start < stretch.stop for stretch in stretches)
        auroc = 100 * roc_auc_score(np.concatenate(truths), np.concatenate(scores)) if ranges else None
        return cls(auroc, found, ranges, false_alarms)

    def __str__(self):
        return (
            f"{self.auroc:.1f}, {self.found}, {self.false_alarms}" if self.ranges else f"-, -, {self.false_alarms}"
        )

    @property
    def merit(self):
        """Halving the AUROC's gap to 100 counts as much as finding 70% more of the ranges."""
        gains = self.found / self.ranges - np.log(100.3 - self.auroc) if self.ranges else 0
        return gains - 0.1 * self.false_alarms


@functools.cache
def scored(folder, **settings):
    model = vpc.fit(folder / "train", **settings)
    results = model.score(folder / "test")
    truths = {Path(scores.video).name: np.zeros(len(scores.frame), bool) for scores in results.scores}
    with (folder / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            truths[row["video"]][int(row["first_frame"]) : int(row["last_frame"]) + 1] = True
    return Scored(model, results, list(truths.values()))


def accuracy(footage, scratch):
    yield "Scene", "Micro AUROC", "Ranges found", "Boxes right", "False alarms"
    for scene in SCENES:
        run = scored(footage / scene)
        figures = run.figures()
        normal_s = sum((~truth).sum() for truth in run.truths) / run.model.fps
        yield (
            scene,
            f"{figures.auroc:.1f}" if figures.ranges else "all normal",
            f"{figures.found} of {figures.ranges}",
            _boxes(footage / scene, run.events(), run.truths),
            f"{figures.false_alarms} in {normal_s:.0f} s",
        )


def _boxes(folder, events, truths):
    if (folder / "masks.npz").exists():
        masks, events = np.load(folder / "masks.npz"), list(itertools.chain(*events))
        right = [masks[Path(e.video).stem][e.peak_frame, e.box[1] : e.box[3], e.box[0] : e.box[2]] for e in events]
        return f"{sum(part.any() for part in right)} of {len(events)} events"
    if place := PLACES.get(folder.name):
        clips = [each for each, truth in zip(events, truths, strict=True) if truth.any()]
        return f"{sum(any(_is_on(e.box, place) for e in each) for each in clips)} of {len(clips)} clips"
    return "not labelled"


def _is_on(box, place):
    """They overlap in at least half of the smaller."""
    sides = np.minimum(box[2:], place[2:]) - np.maximum(box[:2], place[:2])
    return sides.clip(0).prod() >= min(np.subtract(each[2:], each[:2]).prod() for each in (box, place)) / 2


def signals(footage, scratch):
    runs = [scored(footage / scene) for scene in SCENES]
    state = runs[0].model.state
    yield "Without", *SCENES
    for name in ["nothing", *(signal.name for signal in state.signals if not signal.is_fault)]:
        yield name, *(str(_fused(run, state.scoring.power, {name: 0})) for run in runs)


def left_out(footage, scratch):
    runs = [scored(footage / scene) for scene in SCENES]
    choices = [
        (power, dict(zip(WEIGHED, weights, strict=True)))
        for power, *weights in itertools.product(POWERS, *[WEIGHTS] * len(WEIGHED))
    ]
    figures = [[_fused(run, *choice) for run in runs] for choice in choices]
    merits = np.array([[each.merit for each in row] for row in figures])
    yield "Left out", "Power", f"Weights of {', '.join(WEIGHED)}", "Its figures"
    for column, scene in enumerate(SCENES):
        power, weights = choices[best := np.delete(merits, column, axis=1).sum(axis=1).argmax()]
        yield scene, str(power), ", ".join(map(str, weights.values())), str(figures[best][column])


def _fused(run, power, weights):
    """From the stored levels, with one event at a time for the whole picture."""
    names = [signal.name for signal in run.model.state.signals if not signal.is_fault]
    scores = [
        sum((weights.get(name, 1) * video.levels[name]) ** power for name in names) ** (1 / power)
        for video in run.results.scores
    ]
    return Figures.of(run.truths, scores, [list(_events(score, run.model.fps)) for score in scores])


def _events(score, fps):
    raised = np.flatnonzero(score >= RELEASE)
    for frames in np.split(raised, np.flatnonzero(np.diff(raised) > PAUSE_S * fps) + 1):
        if len(above := frames[score[frames] >= 1]):
            yield slice(above[0], frames[-1] + 1)
