"""One timeline's frames in, and scores and events out as they become known."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial

import av
import numpy as np

from ..backends.blas import single_threaded_blas
from ..errors import UsageError
from ..video.clips import Clip, ClipCutter
from ..video.frame import Frame
from ..video.pushed import PushedFrames
from .event import Event, EventStart
from .heat import heat_shape
from .incident import MeasuredClip
from .judge import Finding, Judge
from .observer import Observation, Observer
from .scorer import Measure, Scorer
from .scores import Scores


class Detector:
    """Get one from `Model.detector`. Use one for each camera, from one thread at a time."""

    def __init__(
        self, scorer: Scorer, threshold: float, *, heat: bool = False, whole: Collection[int] = ()
    ) -> None:
        """`whole` has the numbers of the segments that it will be shown from start to end."""
        self._scorer = scorer
        self._threshold = threshold
        self._heat = heat
        self._pushed = PushedFrames(scorer.state.fps)
        self._cutter = ClipCutter(scorer.extractor.shape)
        self._observer = self._new_observer(whole)
        self._judge = Judge(scorer.state, threshold, heat=heat)

    def push(
        self, picture: np.ndarray | av.VideoFrame, time_s: float, bgr: bool = False
    ) -> list[Scores | EventStart | Event]:
        """Take the next frame, and return what has become known, which is about earlier frames.

        `picture` is height x width x 3 of uint8, in RGB or with `bgr` in OpenCV's order; or grey; or PyAV's frame.
        `time_s` can count from anywhere, and has to rise.
        """
        return _public(self._add_frames(self._pushed.add(picture, time_s, bgr=bgr)) + self.collect(math.inf))

    def flush(self) -> list[Scores | EventStart | Event]:
        """Return all the rest, and end an open event. Call it when the footage ends or is interrupted."""
        return _public(self._add_frames(self._pushed.flush()) + self.finish())

    def swap(self, scorer: Scorer) -> list[Scores | EventStart | Event]:
        """Go on with another model. An open event stays open, unless its signals or its smoothing differ."""
        old, found = self._scorer, list[Finding]()
        if scorer.extractor.shape != old.extractor.shape:
            found += self._add_all(self._cutter.flush())
            self._cutter = ClipCutter(scorer.extractor.shape)
        found += self._judged(self._observer.finish())
        if _columns(scorer) != _columns(old):
            found += self._judge.flush()
            self._judge = Judge(scorer.state, self._threshold, heat=self._heat)
        self._scorer = scorer
        self._observer = self._new_observer(())
        return _public(found)

    def over(self, frames: Iterable[Frame]) -> Iterator[Finding]:
        with single_threaded_blas():
            for frame in frames:
                yield from self._add_frames([frame])
            yield from self.finish()

    def add_clip(self, clip: Clip) -> list[Finding]:
        """For a caller that cuts clips itself, in order to drop some."""
        return self._judged(self._observer.add(clip))

    def collect(self, most_left: float) -> list[Finding]:
        """Wait until no more than `most_left` clips are with the workers."""
        return self._judged(self._observer.collect(most_left))

    def finish(self) -> list[Finding]:
        found = self._add_all(self._cutter.flush()) + self._judged(self._observer.finish())
        self._observer = self._new_observer(())
        with single_threaded_blas():
            return found + self._judge.flush()

    def _add_frames(self, frames: list[Frame]) -> list[Finding]:
        return self._add_all([clip for frame in frames for clip in self._cutter.add(frame)])

    def _add_all(self, clips: list[Clip]) -> list[Finding]:
        return [found for clip in clips for found in self.add_clip(clip)]

    def _new_observer(self, whole: Collection[int]) -> Observer[Measure]:
        scorer = self._scorer
        measure = partial(scorer.measure, every_patch=self._heat)
        return Observer(scorer.extractor.reader(whole), scorer.state.signals, scorer.backend.pool, measure)

    def _judged(self, observations: list[Observation[Measure]]) -> list[Finding]:
        state, found = self._scorer.state, []
        for seen in observations:
            levels = np.array([state.level(s, np.array(seen.results[s.name].distance)) for s in state.signals])
            with single_threaded_blas():
                found += self._judge.add(MeasuredClip(seen.span, self._scorer, seen.results, levels))
        return found


def threshold_for(sensitivity: float) -> float:
    if not (math.isfinite(sensitivity) and 0.01 <= sensitivity <= 100):
        raise UsageError(f"The sensitivity must be between 0.01 and 100, not {sensitivity}.")
    return 1 / sensitivity


def _public(found: list[Finding]) -> list[Scores | EventStart | Event]:
    return [item for item in found if isinstance(item, Scores | EventStart | Event)]


def _columns(scorer: Scorer) -> object:
    return scorer.state.names, scorer.state.scoring, heat_shape(scorer.state)
