"""How well the heat maps say where: pixel AUROC, and Ramachandra and Jones's RBDC and TBDC (WACV 2020)."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from ..engine.explanation import NEARLY_AS_HIGH
from ..engine.scores import Scores
from ..errors import InputError
from .labels import Labels, Masks
from .tracks import Tracks, overlaps, tracks_from_masks

# A true region is found by a box that overlaps it this much, and a track when one in this many of its regions is.
LEAST_OVERLAP = 0.1
ONE_IN = 10
MOST_PEAKS = 16  # in a frame
HALF_FLOATS = np.arange(np.float16(np.inf).view(np.uint16), dtype=np.uint16)

type Regions = np.ndarray  # rows of a frame, x1, y1, x2, y2 in fractions of it, and a score


def localisation_metrics(
    videos: Sequence[Scores], labels: dict[str, Labels], published: dict[str, Tracks]
) -> dict[str, Any]:
    """Over the videos whose anomalies have a known place, and those that have no anomaly."""
    pixels, pairs, frames = np.zeros((2, len(HALF_FLOATS))), [], 0
    for scores in videos:
        own = labels[scores.video]
        masks = own.masks() if own.masks else None
        is_normal = not own.of(scores.frame, scores.time_s).any()
        if masks is not None and len(masks) <= scores.frame[-1]:
            raise InputError(f"{scores.video} has {scores.frame[-1] + 1} frames, but only {len(masks)} masks.")
        if masks is not None or is_normal:
            pixels += _pixel_counts(scores, masks)
        tracks = published.get(scores.video) if published or masks is None else tracks_from_masks(masks)
        if tracks or is_normal:
            pairs.append((regions_of(scores), tracks or Tracks.of([])))
            frames += len(scores.frame)
    metrics: dict[str, Any] = {}
    if pixels[1].any():
        truth = np.repeat([False, True], len(HALF_FLOATS))
        metrics["pixel_auroc"] = float(roc_auc_score(truth, np.tile(HALF_FLOATS, 2), sample_weight=pixels.ravel()))
    if any(len(tracks.frame) for _, tracks in pairs):
        metrics |= detection_criteria(pairs, frames)
        metrics |= {"tracks": "published" if published else "derived from masks", "localised_videos": len(pairs)}
    return metrics


def detection_criteria(videos: Sequence[tuple[Regions, Tracks]], frames: int) -> dict[str, float]:
    """The areas under the shares of regions and of tracks that are found, from 0 to 1 false region a frame."""
    false: list[float] = []
    by_region: list[float] = []  # the threshold at which each is found
    by_track: list[float] = []
    for regions, tracks in videos:
        is_true, found_at = np.zeros(len(regions), bool), np.zeros(len(tracks.frame))
        for frame in np.unique(tracks.frame):
            ours, theirs = regions[:, 0] == frame, tracks.frame == frame
            hits = overlaps(regions[ours, 1:5], tracks.boxes[theirs]) >= LEAST_OVERLAP - 1e-9
            is_true[ours] = hits.any(axis=1)
            found_at[theirs] = np.where(hits, regions[ours, 5:], -np.inf).max(axis=0, initial=-np.inf)
        false += regions[~is_true, 5].tolist()
        by_region += found_at.tolist()
        for track in np.unique(tracks.track):
            highest_first = np.sort(found_at[tracks.track == track])[::-1]
            by_track.append(highest_first[(len(highest_first) - 1) // ONE_IN])
    return {"rbdc": _area(by_region, false, frames), "tbdc": _area(by_track, false, frames)}


def _area(found_at: list[float], false: list[float], frames: int) -> float:
    """Each target counts for the part of the axis beyond the false regions that outscore it. Ties count half."""
    ordered, scores = np.sort(false), np.array(found_at)
    outscored = len(ordered) - (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2
    return float(np.mean(np.isfinite(scores) * (1 - outscored / frames).clip(0)))


def regions_of(scores: Scores) -> Regions:
    assert scores.heat is not None
    rows = [[frame, *peak] for frame, heat in zip(scores.frame, scores.heat, strict=True) for peak in _peaks(heat)]
    return np.reshape(rows, (-1, 6))


def _peaks(heat: np.ndarray) -> Iterator[list[float]]:
    """A box around each peak and the cells that are nearly as high, unless those lead up to a higher one."""
    (rows, columns), floor = heat.shape, heat.min()
    is_free = (heat == ndimage.maximum_filter(heat, 3)) & (heat > 0)
    for _ in range(MOST_PEAKS):
        if not is_free.any():
            return
        top = np.unravel_index(np.where(is_free, heat, 0).argmax(), heat.shape)
        parts = ndimage.label(heat >= floor + NEARLY_AS_HIGH * (heat[top] - floor), np.ones((3, 3)))[0]
        inside = parts == parts[top]
        is_free &= ~inside
        if heat[inside].max() == heat[top]:
            x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
            yield [x / columns, y / rows, (x + width) / columns, (y + height) / rows, heat[top]]


def _pixel_counts(scores: Scores, masks: Masks | None) -> np.ndarray:
    """Normal and anomalous pixels by their cell's score, in cells. A table of all pixels would take gigabytes."""
    assert scores.heat is not None
    shares = np.zeros(scores.heat.shape)
    if masks is not None:
        for share, frame in zip(shares, scores.frame, strict=True):
            share[:] = cv2.resize(
                (masks[frame] > 0).astype(np.float32), share.shape[::-1], interpolation=cv2.INTER_AREA
            )
    # The bits of a positive float rise as it does.
    bins = np.abs(scores.heat).clip(0, np.finfo(np.float16).max).astype(np.float16).view(np.uint16).ravel()
    return np.array([np.bincount(bins, each.ravel().clip(0), len(HALF_FLOATS)) for each in (1 - shares, shares)])
