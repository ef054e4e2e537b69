"""Normal footage that has yet to happen: a stream is recorded, through dropped connections and interruptions."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from ..errors import InputError
from ..progress import Advance, progress_bar
from ..storage import writing_cache
from ..video.pieces import Pieces
from ..video.stream import Stream
from ..video.timeline import Timeline
from ..workspace import key_of, workspace

log = logging.getLogger("videopatchcore")

SHORTEST_PIECE_S = 15.0
MOST_PIECES = 300
RETRY_S = 2.0
# A stream that has been lost for this long, or for as long as all of it was to take, is given up.
PATIENCE_S = 600.0


@dataclass(frozen=True)
class Capture:
    stream: Stream
    seconds: float

    @contextmanager
    def recorded(self, *, resumes: bool, progress: bool) -> Iterator[Timeline]:
        """If the block is interrupted, the same capture later goes on from what this one has."""
        with workspace(key_of("capture", self.stream.identity) if resumes else None) as folder:
            pieces = Pieces(folder, max(SHORTEST_PIECE_S, self.seconds / MOST_PIECES))
            if pieces.seen_s:
                log.warning(
                    "Going on from the %.0f s of %s that were recorded earlier.", pieces.seen_s, self.stream.name
                )
            with writing_cache(folder), progress_bar("Recording", self.seconds, shown=progress) as advance:
                advance(pieces.seen_s)
                self._record(pieces, advance)
            yield pieces.timeline(pieces.kept, self.stream.name)

    def _record(self, pieces: Pieces, advance: Advance) -> None:
        name, lost_at = self.stream.name, None
        while pieces.seen_s < self.seconds:
            before_s = pieces.seen_s
            try:
                self._connect(pieces, advance)
            except InputError:
                if not pieces.kept:
                    raise
            if pieces.seen_s >= self.seconds:
                return
            if lost_at is None or pieces.seen_s > before_s:
                lost_at = time.monotonic()
                log.warning("%s was lost after %.0f s. Trying again.", name, pieces.seen_s)
            if self.stream.has_an_end or time.monotonic() - lost_at > min(PATIENCE_S, max(60, self.seconds)):
                log.warning("%s gave %.0f s of the %.0f s that were asked for.", name, pieces.seen_s, self.seconds)
                return
            time.sleep(RETRY_S)

    def _connect(self, pieces: Pieces, advance: Advance) -> None:
        with (
            closing(pieces),
            closing(self.stream.frames(on_wait=lambda reason: log.warning("%s", reason))) as frames,
        ):
            for frame in frames:
                pieces.add(frame, self.seconds)
                advance(frame.duration_s)
                if pieces.seen_s >= self.seconds:
                    return
