"""Figures from scores, events and labels. Lists have one entry for each video."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from ..engine.event import Event
from ..engine.results import Results
from ..engine.scores import Scores
from ..errors import InputError
from .labels import Labels

RESAMPLES = 2000


def frame_metrics(scores: Sequence[np.ndarray], truths: Sequence[np.ndarray]) -> dict[str, Any]:
    score, truth = np.concatenate(scores), np.concatenate(truths)
    # AUROC is undefined for a video that is all normal or all anomalous, so the macro mean leaves those out.
    each = [roc_auc_score(t, s) for s, t in zip(scores, truths, strict=True) if t.any() and not t.all()]
    return {
        "auroc": float(roc_auc_score(truth, score)),
        "auroc_interval": _interval(scores, truths),
        "macro_auroc": float(np.mean(each)) if each else None,
        "macro_videos": len(each),
        "average_precision": float(average_precision_score(truth, score)),
        "videos": len(scores),
        "frames": len(truth),
        "anomalous_frames": int(truth.sum()),
    }


def require_both_classes(truth: np.ndarray) -> None:
    if truth.all() or not truth.any():
        raise InputError(f"The labels call every test frame {'anomalous' if truth.any() else 'normal'}: no AUROC.")


def event_metrics(results: Results, labels: dict[str, Labels], sizes: dict[str, tuple[int, int]]) -> dict[str, Any]:
    videos, events, unseen = results.scores, results.events, results.unseen
    ranges = found = normal_frames = normal_inside = 0
    normal_s = 0.0
    truths = {scores.video: labels[scores.video].of(scores.frame, scores.time_s) for scores in videos}
    insides = {video: np.zeros(len(truth), bool) for video, truth in truths.items()}
    false_alarms, touching = 0, []
    for event in events:
        covered = _covered(event, videos)
        false_alarms += not any(truths[video][frames].any() for video, frames in covered.items())
        for video, frames in covered.items():
            insides[video] |= frames
    for scores in videos:
        peaking = [event for event in events if (event.peak_video or event.video) == scores.video]
        if peaking and (read_masks := labels[scores.video].masks):
            masks = read_masks()
            touching += [_touches(event, masks[event.peak_frame], sizes[scores.video]) for event in peaking]
        truth, inside = truths[scores.video], insides[scores.video]
        for start, end in np.flatnonzero(np.diff(truth, prepend=False, append=False)).reshape(-1, 2):
            ranges += 1
            found += bool(inside[start:end].any())
        normal_frames += int((~truth).sum())
        normal_inside += int(inside[~truth].sum())
        # A step across frames that were not seen is no time in which an alarm could have come.
        resumed = np.isin(scores.time_s, [gap.end_s for gap in unseen if gap.video == scores.video])
        normal_s += float(np.diff(scores.time_s, prepend=0)[~truth & ~resumed].sum())
    return {
        "events": len(events),
        "labelled_ranges": ranges,
        "ranges_found": found,
        "event_recall": found / ranges,
        "false_alarms": false_alarms,
        "normal_s": normal_s,
        "false_alarms_per_hour": 3600 * false_alarms / normal_s if normal_s else None,
        "normal_frames_in_events": normal_inside / normal_frames,
        "boxes_touching_mask": float(np.mean(touching)) if touching else None,
    }


def _covered(event: Event, videos: Sequence[Scores]) -> dict[str, np.ndarray]:
    """Its frames in each video that it lies in. A timeline's videos follow one another in the results."""
    names, last_video = [scores.video for scores in videos], event.end_video or event.video
    covered = {}
    for scores in videos[names.index(event.video) : names.index(last_video) + 1]:
        first = event.first_frame if scores.video == event.video else 0
        last = event.last_frame if scores.video == last_video else np.inf
        covered[scores.video] = (first <= scores.frame) & (scores.frame <= last)
    return covered


def _touches(event: Event, mask: np.ndarray, size: tuple[int, int]) -> bool:
    x1, y1, x2, y2 = (np.array(event.box) * np.tile(np.divide(mask.shape[1::-1], size), 2)).round().astype(int)
    return bool(mask[y1:y2, x1:x2].any())


def _interval(scores: Sequence[np.ndarray], truths: Sequence[np.ndarray]) -> list[float] | None:
    """95%, resampling whole videos, because neighbouring frames are not independent."""
    if len(scores) < 3:
        return None
    positives = [score[truth] for score, truth in zip(scores, truths, strict=True)]
    negatives = [np.sort(score[~truth]) for score, truth in zip(scores, truths, strict=True)]
    # wins[i, j]: the pairs in which an anomalous frame of video i outscores a normal frame of video j.
    wins = np.array(
        [[(n.searchsorted(p, "left") + n.searchsorted(p, "right")).sum() / 2 for n in negatives] for p in positives]
    )
    weights = np.random.default_rng(0).multinomial(len(scores), np.full(len(scores), 1 / len(scores)), RESAMPLES)
    pairs = (weights @ [len(p) for p in positives]) * (weights @ [len(n) for n in negatives])
    aurocs = ((weights @ wins) * weights).sum(axis=1)[pairs > 0] / pairs[pairs > 0]
    return np.quantile(aurocs, [0.025, 0.975]).tolist()
