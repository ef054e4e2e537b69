"""One timeline's frames in, and scores and events out as they become known."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator

import av
import numpy as np

from ..backends.blas import single_threaded_blas
from ..errors import UsageError
from ..memory.latest import Hints
from ..signals.patches import Seen
from ..signals.signal import Signal
from ..video.clips import Clip, ClipCutter, Span
from ..video.frame import Frame
from ..video.pushed import PushedFrames
from .context import Context, MeasuredClip
from .event import Event, EventStart, Heat
from .heat import heat_shape
from .judge import Finding, Judge
from .measure import Measure
from .observer import Observation, Observer
from .recent import RecentMemory
from .scorer import Scorer
from .scores import Scores

# For a signal's name and a clip: the rows of that memory to leave out, if any.
Hidden = Callable[[str, Span], np.ndarray | None]


class Detector:
    """Get one from `Model.detector`. Use one for each camera, from one thread at a time."""

    def __init__(
        self,
        scorer: Scorer,
        threshold: float,
        *,
        heat: bool = False,
        whole: Collection[int] = (),
        recent: RecentMemory | None = None,
        hidden: Hidden = lambda name, span: None,
    ) -> None:
        """`whole` has the numbers of the segments that it will be shown from start to end."""
        self._hidden = hidden
        self._recent = recent or RecentMemory()
        self._context = Context(self._recent, threshold)
        self._scorer = scorer
        self._threshold = threshold
        self._heat = heat
        self._pushed = PushedFrames(scorer.state.fps)
        self._cutter = ClipCutter(scorer.extractor.shape)
        self._observer = self._new_observer(whole)
        self._judge = Judge(scorer.state, threshold, heat=heat)
        self._latest: MeasuredClip | None = None

    def push(
        self, picture: np.ndarray | av.VideoFrame, time_s: float, bgr: bool = False
    ) -> list[Scores | EventStart | Event]:
        """Take the next frame, and return what has become known, which is about earlier frames.

        `picture` is height x width x 3 of uint8, in RGB or with `bgr` in OpenCV's order; or grey; or PyAV's frame.
        `time_s` can count from anywhere, and has to rise.
        """
        return _public(self._add_frames(self._pushed.add(picture, time_s, bgr=bgr)) + self.collect(math.inf))

    def flush(self) -> list[Scores | EventStart | Event]:
        """Return all the rest, and end the open events. Call it when the footage ends or is interrupted."""
        return _public(self._add_frames(self._pushed.flush()) + self.finish())

    def swap(self, scorer: Scorer) -> list[Scores | EventStart | Event]:
        """Go on with another model. Open events stay open, unless its signals or its smoothing differ."""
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

    def latest_heat(self) -> list[Heat]:
        """Each signal's levels in the last clip that was measured. Any thread may ask."""
        if not (clip := self._latest):
            return []
        state = clip.scorer.state
        pairs = zip(state.signals, clip.measures.values(), strict=True)
        return [Heat(measure.patches.boxes, state.level(signal, measure.distances)) for signal, measure in pairs]

    def over(self, frames: Iterable[Frame]) -> Iterator[Finding]:
        with single_threaded_blas():
            for frame in frames:
                for clip in self._cutter.add(frame):
                    yield from self._judged(self._observer.add(clip, is_recorded=True))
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
        long_blind, self._context = self._context.light.is_long_blind, Context(self._recent, self._threshold)
        with single_threaded_blas():
            return found + self._judge.flush(long_blind=long_blind)

    def _add_frames(self, frames: list[Frame]) -> list[Finding]:
        return self._add_all([clip for frame in frames for clip in self._cutter.add(frame)])

    def _add_all(self, clips: list[Clip]) -> list[Finding]:
        return [found for clip in clips for found in self.add_clip(clip)]

    def _new_observer(self, whole: Collection[int]) -> Observer[Measure]:
        # With `self` in the closure, a lost connection's memory would wait for the garbage collector.
        scorer, hidden_of, every_patch = self._scorer, self._hidden, self._heat
        hints = {name: Hints() for name in scorer.state.names}

        def measure(signal: Signal, seen: Seen, span: Span) -> Measure:
            hidden = hidden_of(signal.name, span)
            return scorer.measure(signal, seen, hints[signal.name], every_patch=every_patch, hidden=hidden)

        return Observer(scorer.extractor.reader(whole), scorer.state.signals, scorer.backend.pool, measure)

    def _judged(self, observations: list[Observation[Measure]]) -> list[Finding]:
        if not observations:
            return []
        found: list[Finding] = []
        with single_threaded_blas():
            for seen in observations:
                self._latest = self._context.add(self._scorer, seen)
                found += self._judge.add(self._latest)
        return found


def threshold_for(sensitivity: float) -> float:
    if not (math.isfinite(sensitivity) and 0.01 <= sensitivity <= 100):
        raise UsageError(f"The sensitivity must be between 0.01 and 100, not {sensitivity}.")
    return 1 / sensitivity


def _public(found: list[Finding]) -> list[Scores | EventStart | Event]:
    return [item for item in found if isinstance(item, Scores | EventStart | Event)]


def _columns(scorer: Scorer) -> object:
    return scorer.state.names, scorer.state.scoring, heat_shape(scorer.state)
