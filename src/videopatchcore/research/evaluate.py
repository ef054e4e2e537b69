"""Fit on a data set's training videos, score its test videos, and measure."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..api.fit import fit
from ..engine.results import Results
from ..engine.scores import Scores
from ..errors import InputError, UsageError
from ..signals.presets import DEFAULT_PRESET, Paper, resolve_settings
from ..version import __version__
from ..video.frame import Frame
from ..video.header import Header
from ..video.inputs import PathLike
from ..video.source import EVERYTHING, OnGap, Stretch, Video, ignore_gap
from ..video.timeline import warn_of_gaps
from .datasets import Dataset, open_dataset
from .localisation import localisation_metrics
from .metrics import event_metrics, frame_metrics, require_both_classes
from .published import Choice, Published
from .score_table import read_scores
from .tracks import Tracks, read_tracks

PROTOCOLS = {
    "deployable": "statistics and threshold from normal footage alone",
    "published": "statistics from the test set, as in the paper",
    "published-search": "the paper's test-set statistics, with its search against the test labels",
}
# The options of `fit` that `score` has too.
SHARED = ("boxes", "save_boxes", "ray", "progress", "timezone", "clock", "join")
NOT_LOCALISED = dict.fromkeys(("rbdc", "tbdc", "pixel_auroc"))


@dataclass(frozen=True)
class Curve:
    scores: Scores
    anomalous: np.ndarray = field(repr=False)

    @property
    def video(self) -> str:
        return self.scores.video

    @property
    def score(self) -> np.ndarray:
        return self.scores.score


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Any]  # what `vpc eval --json` prints
    curves: list[Curve]

    def __repr__(self) -> str:
        return "<Evaluation on {dataset}: AUROC {auroc:.4f} over {frames:,} frames>".format(**self.metrics)


def evaluate(
    dataset: PathLike,
    *,
    protocol: str = "deployable",
    labels: PathLike | None = None,
    tracks: PathLike | None = None,
    scores: PathLike | None = None,
    maps: bool = False,
    fps: float | None = None,
    **options: Any,
) -> Evaluation:
    """Measure a preset on a benchmark, or on a folder with train/, test/ and labels.csv. `options` are `fit`'s.

    `tracks` is a folder of published track files. With `maps`, each curve's `scores` have their `heat`.
    With `scores`, a table of video,frame,score is measured, and nothing is fitted.
    """
    if protocol not in PROTOCOLS:
        raise UsageError(f"There is no protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}.")
    if (maps or tracks) and (scores or protocol != "deployable"):
        raise UsageError("There are maps, and so a use for tracks, only with a preset and the deployable protocol.")
    if scores and (protocol != "deployable" or any(value for name, value in options.items() if name != "progress")):
        raise UsageError("A table of scores is measured as it is: leave out the protocol and the options of a fit.")
    data = open_dataset(Path(dataset), None if labels is None else Path(labels), fps, train=not scores)
    if scores:
        curves = _labelled(read_scores(Path(scores), data), data)
        missing = sum(video.stored_frames() for video in data.test) - sum(len(curve.score) for curve in curves)
        extra = {"scores": str(scores), "unscored_frames": max(0, missing)}
    else:
        curves, extra = _of_preset(
            data, protocol, read_tracks(Path(tracks), data.test) if tracks else {}, maps, options
        )
    by_frame = frame_metrics([curve.score for curve in curves], [curve.anomalous for curve in curves])
    about = {"dataset": data.kind, "labels": data.label_set}
    return Evaluation(about | by_frame | NOT_LOCALISED | extra | {"version": __version__}, curves)


def _of_preset(
    data: Dataset, protocol: str, tracks: dict[str, Tracks], maps: bool, options: dict[str, Any]
) -> tuple[list[Curve], dict[str, Any]]:
    preset = options.get("preset", DEFAULT_PRESET)
    chosen = resolve_settings(preset, {n: v for n, v in options.items() if n not in (*SHARED, "preset", "ignore")})
    if protocol != "deployable":
        if not isinstance(chosen, Paper):
            raise UsageError(f"The protocol {protocol!r} needs one of the paper presets.")
        data = as_the_authors_read_it(data)
    has_places = protocol == "deployable" and bool(tracks or any(each.masks for each in data.labels.values()))

    # The paper pools all cameras in one model.
    groups = [(data.train, data.test)] if isinstance(chosen, Paper) else data.cameras()
    results, scoring_s = Results([], [], [], []), 0.0
    for train, test in groups:
        model, started = fit(train, **options), time.perf_counter()
        part = model.score(test, heat=maps or has_places, **{n: options[n] for n in SHARED if n in options})
        scoring_s += time.perf_counter() - started
        if failed := model.failed + part.failed:
            raise InputError(" ".join(failure.reason for failure in failed[:5]))
        results = Results(
            results.scores + part.scores, results.events + part.events, results.unseen + part.unseen, []
        )

    warn_of_gaps(results.unseen)
    curves = _labelled(results.scores, data)
    metrics: dict[str, Any] = {"protocol": protocol, "preset": preset, "models": len(groups)}
    if isinstance(chosen, Paper) and protocol != "deployable":
        curves, metrics["chosen"] = _published(curves, chosen, search=protocol == "published-search")
    else:
        metrics |= localisation_metrics(results.scores, data.labels, tracks) if has_places else {}
        metrics |= event_metrics(
            results, data.labels, {video.name: next(video.frames()).size for video in data.test}
        )
    return curves, metrics | {
        "unseen_s": sum(gap.end_s - gap.start_s for gap in results.unseen),
        "frames_per_second": sum(len(part.frame) for part in results.scores) / scoring_s,
        "settings": chosen.model_dump(mode="json") | {"precision": model.state.basis.encoder.record.precision},
    }


def _labelled(videos: list[Scores], data: Dataset) -> list[Curve]:
    curves = [Curve(scores, data.labels[scores.video].of(scores.frame, scores.time_s)) for scores in videos]
    require_both_classes(np.concatenate([curve.anomalous for curve in curves]))
    return curves


def _published(curves: list[Curve], settings: Paper, *, search: bool) -> tuple[list[Curve], dict[str, float]]:
    lengths = [len(curve.score) // settings.clip_frames * settings.clip_frames for curve in curves]
    pairs = list(zip(curves, lengths, strict=True))
    protocol = Published([np.column_stack([*c.scores.distances.values()])[:n] for c, n in pairs], settings.power)
    choice = protocol.search(np.concatenate([c.anomalous[:n] for c, n in pairs])) if search else Choice.of(settings)
    parts = np.split(protocol.scores(choice), np.cumsum(lengths)[:-1])
    return [
        Curve(Scores(c.video, c.scores.frame[:n], c.scores.time_s[:n], part, {}, {}), c.anomalous[:n])
        for (c, n), part in zip(pairs, parts, strict=True)
    ], asdict(choice)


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
