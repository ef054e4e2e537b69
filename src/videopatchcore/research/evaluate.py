"""Fit on a data set's training videos, score its test videos, and measure."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..api.fit import fit
from ..engine.event import Event
from ..engine.results import Results
from ..engine.scores import Scores
from ..errors import InputError, UsageError
from ..signals.presets import DEFAULT_PRESET, Paper, resolve_settings
from ..version import __version__
from ..video.frame import Frame
from ..video.header import Header
from ..video.inputs import PathLike
from ..video.mask import Region
from ..video.segment import Gap
from ..video.source import EVERYTHING, OnGap, Stretch, Video, ignore_gap
from ..video.timeline import warn_of_gaps
from .datasets import Dataset, open_dataset
from .metrics import event_metrics, frame_metrics, require_both_classes
from .published import Choice, Published

PROTOCOLS = {
    "deployable": "statistics and threshold from normal footage alone",
    "published": "statistics from the test set, as in the paper",
    "published-search": "the paper's test-set statistics, with its search against the test labels",
}


@dataclass(frozen=True)
class Curve:
    video: str
    score: np.ndarray
    anomalous: np.ndarray


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Any]  # what `vpc eval --json` prints
    curves: list[Curve]


def evaluate(
    dataset: PathLike,
    *,
    preset: str = DEFAULT_PRESET,
    protocol: str = "deployable",
    labels: PathLike | None = None,
    fps: float | None = None,
    ignore: Sequence[Region] = (),
    timezone: str | None = None,
    clock: str | None = None,
    join: bool = False,
    boxes: PathLike | None = None,
    save_boxes: PathLike | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Evaluation:
    """Measure a preset on a benchmark, or on a folder with train/, test/ and labels.csv. Options are `fit`'s."""
    chosen = resolve_settings(preset, settings)
    if protocol not in PROTOCOLS:
        raise UsageError(f"There is no protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}.")
    if protocol != "deployable" and not isinstance(chosen, Paper):
        raise UsageError(f"The protocol {protocol!r} needs one of the paper presets.")
    data = open_dataset(Path(dataset), None if labels is None else Path(labels), fps)
    if protocol != "deployable":
        data = as_the_authors_read_it(data)

    shared: dict[str, Any] = {"boxes": boxes, "save_boxes": save_boxes, "ray": ray, "progress": progress}
    shared |= {"timezone": timezone, "clock": clock, "join": join}
    # The paper pools all cameras in one model.
    groups = [(data.train, data.test)] if isinstance(chosen, Paper) else data.cameras()
    scores: list[Scores] = []
    events: list[Event] = []
    unseen: list[Gap] = []
    scoring_s = 0.0
    for train, test in groups:
        model = fit(train, preset=preset, ignore=ignore, **shared, **settings)
        started = time.perf_counter()
        results = model.score(test, **shared)
        scoring_s += time.perf_counter() - started
        if failed := model.failed + results.failed:
            raise InputError(" ".join(failure.reason for failure in failed[:5]))
        scores += results.scores
        unseen += results.unseen
        events += results.events

    warn_of_gaps(unseen)
    curves = [Curve(s.video, s.score, data.labels[s.video].of(s.frame, s.time_s)) for s in scores]
    require_both_classes(np.concatenate([curve.anomalous for curve in curves]))
    if isinstance(chosen, Paper) and protocol != "deployable":
        curves, extra = _published(scores, curves, chosen, search=protocol == "published-search")
    else:
        sizes = {video.name: next(video.frames()).size for video in data.test}
        extra = event_metrics(Results(scores, events, unseen, []), data.labels, sizes)
    metrics = {
        "dataset": data.kind,
        "labels": data.label_set,
        "protocol": protocol,
        "preset": preset,
        "models": len(groups),
        **frame_metrics([curve.score for curve in curves], [curve.anomalous for curve in curves]),
        **extra,
        "unseen_s": sum(gap.end_s - gap.start_s for gap in unseen),
        "frames_per_second": sum(len(part.frame) for part in scores) / scoring_s,
        "settings": chosen.model_dump(mode="json") | {"precision": model.state.basis.encoder.record.precision},
        "version": __version__,
    }
    return Evaluation(metrics, curves)


def _published(
    scores: list[Scores], curves: list[Curve], settings: Paper, *, search: bool
) -> tuple[list[Curve], dict[str, Any]]:
    lengths = [len(part.frame) // settings.clip_frames * settings.clip_frames for part in scores]
    tables = [np.column_stack(list(part.distances.values()))[:n] for part, n in zip(scores, lengths, strict=True)]
    truths = [curve.anomalous[:length] for curve, length in zip(curves, lengths, strict=True)]
    protocol = Published(tables, settings.power)
    choice = protocol.search(np.concatenate(truths)) if search else Choice.of(settings)
    parts = np.split(protocol.scores(choice), np.cumsum(lengths)[:-1])
    return [Curve(c.video, *pair) for c, *pair in zip(curves, parts, truths, strict=True)], {
        "chosen": asdict(choice)
    }


def as_the_authors_read_it(data: Dataset) -> Dataset:
    """On Corridor they skip each video's first frame, and leave the labels where they were."""
    if data.kind != "IITB Corridor":
        return data
    return replace(
        data, train=[_FromSecondFrame(v) for v in data.train], test=[_FromSecondFrame(v) for v in data.test]
    )


class _FromSecondFrame:
    def __init__(self, video: Video) -> None:
        self.name, self.path = video.name, video.path
        self._video = video

    def header(self) -> Header:
        return self._video.header()

    def stored_frames(self) -> int:
        return self._video.stored_frames()

    def fingerprint(self) -> str:
        return self._video.fingerprint()[::-1]

    def frames(self, stretches: Sequence[Stretch] = EVERYTHING, on_gap: OnGap = ignore_gap) -> Iterator[Frame]:
        return (replace(f, index=f.index - 1) for f in self._video.frames(stretches, on_gap) if f.index)
