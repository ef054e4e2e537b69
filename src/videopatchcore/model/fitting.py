"""Normal footage to a model: a sample, a map over the videos, a merge, and calibration."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..extractors import new_extractor, restore_extractor
from ..extractors.boxes import BoxFiles
from ..extractors.patches import Extractor, extractor_stamp
from ..progress import progress_bar
from ..scoring.calibration import calibrate
from ..settings import Settings
from ..video.file import spool
from ..video.inputs import total_duration_s
from ..video.mask import Mask, Region
from ..video.source import Video, stamp_of
from ..video.stream import Stream
from ..workspace import key_of, workspace
from .auditing import Audit
from .gathering import FitVideo, gather
from .reading import check_aspect
from .state import State, View

log = logging.getLogger("videopatchcore")

LEAST_FOOTAGE_S = 10.0
REHEARSAL_S = 2.0


@dataclass(frozen=True)
class Recording:
    """Normal footage that has yet to happen."""

    stream: Stream
    seconds: float


@contextmanager
def fitted(
    inputs: Sequence[Video | Recording],
    failed: dict[str, str],
    preset: str,
    settings: Settings,
    ignore: Sequence[Region],
    box_files: BoxFiles,
    ray: str | None,
    progress: bool,
) -> Iterator[State]:
    """The work can be resumed until the block ends. Videos that cannot be used are added to `failed`."""

    def prepare(videos: Sequence[Video], view: View) -> Extractor:
        with progress_bar("Preparing the encoder", None, shown=progress):
            return new_extractor(settings, Mask.of(ignore, view.size), box_files, videos)

    with workspace(None) as folder:
        if any(isinstance(item, Recording) for item in inputs):
            # A recording can take a day, so a bad region or encoder has to show on a moment of it first.
            brief = [replace(item, seconds=REHEARSAL_S) if isinstance(item, Recording) else item for item in inputs]
            with suppress(InputError):
                prepare(*_usable(_rereadable(brief, folder, {}, progress=False), {}))
        videos, view = _usable(_rereadable(inputs, folder, failed, progress), failed)
        box_files.check(videos)
        expected_s = total_duration_s(videos)
        if expected_s is not None and expected_s < LEAST_FOOTAGE_S and all(v.duration_s() for v in videos):
            # A header can be wrong, and this little footage is quickly counted.
            _require_enough(sum(frame.duration_s for video in videos for frame in video.frames()))
        extractor = prepare(videos, view)

        stamps = [(stamp_of(video), box_files.stamp(video)) for video in videos]
        key = key_of("fit", settings, extractor_stamp(extractor), stamps) if all(v.path for v in videos) else None
        with workspace(key) as work:
            with progress_bar("Memorizing", expected_s, shown=progress) as advance:
                gathered = gather(FitVideo(settings, extractor, view, work), videos, ray, advance)
                sources, sample = gathered.sources, gathered.holdout
                failed.update(gathered.failed)
                _require_some(sources, failed)
                _require_enough(seconds := sum(source.frames / source.fps for source in sources))
                banks = {name: builder.bank() for name, builder in gathered.builders.items()}
            encoder, mask, learned = extractor.encoder, extractor.mask, extractor.learned
            with progress_bar("Calibrating", sample.seconds, shown=progress) as advance:
                audit = Audit(banks, sources)
                runs = list(audit.sampled(sample, advance))
                # Reading a stretch again must not replace the saved boxes of its whole video.
                reader = restore_extractor(settings, mask, BoxFiles(box_files.read), encoder, learned)
                suspects = (
                    list(audit.suspects(sample, videos, reader, view)) if sample.seconds < seconds - 1 else []
                )
            calibration = calibrate(settings, runs, suspects)
            yield State(preset, settings, view, encoder, mask, learned, banks, sources, calibration)


def _rereadable(
    inputs: Sequence[Video | Recording], folder: Path, failed: dict[str, str], progress: bool
) -> list[Video]:
    """Sampling comes before the main pass, and arrays and streams can be read only once."""
    videos: list[Video] = []
    for number, item in enumerate(inputs):
        if not isinstance(item, Recording):
            videos.append(item if item.path else spool(item, folder / f"{number}.nut"))
            continue
        try:
            with progress_bar("Recording", item.seconds, shown=progress) as advance:
                videos.append(item.stream.record(folder / f"{number}.mp4", item.seconds, advance))
        except InputError as error:
            failed[item.stream.name] = str(error)
    return videos


def _usable(videos: Sequence[Video], failed: dict[str, str]) -> tuple[list[Video], View]:
    """Find what is wrong with the footage before the long work. The commonest shape of picture is the view."""
    views: dict[str, tuple[Video, View]] = {}
    for video in videos:
        try:
            frame = next(video.frames(), None)
            if frame is None:
                raise InputError(f"{video.name} holds no frames.")
        except InputError as error:
            failed[video.name] = str(error)
            continue
        # A copy would vouch for its original during calibration, and pull the threshold down.
        original, _ = views.setdefault(video.fingerprint(), (video, View(frame.size, frame.aspect)))
        if original is not video:
            log.warning("%s is a copy of %s, and is used once.", video.name, original.name)
    _require_some(list(views), failed)
    common = statistics.mode(view for _, view in views.values())
    for video, view in views.values():
        try:
            check_aspect(video.name, view, common)
        except InputError as error:
            failed[video.name] = str(error)
    return [video for video, _ in views.values() if video.name not in failed], common


def _require_some(usable: Sequence[object], failed: dict[str, str]) -> None:
    if not usable:
        raise InputError(" ".join(list(failed.values())[:5]))


def _require_enough(seconds: float) -> None:
    if seconds < LEAST_FOOTAGE_S - 1e-3:
        raise InputError(
            f"{seconds:.1f} s of normal footage is too little to set a threshold: "
            f"give at least {LEAST_FOOTAGE_S:.0f} s, and several minutes if you can."
        )
