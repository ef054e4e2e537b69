"""From packets to the pictures that damage has not touched."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType

from .packets import checked_packets, is_of

LIVE_PATIENCE_S = 8.0
# While packets arrive, a key frame is waited for: with "smart" codecs they can be a minute apart.
KEY_FRAME_PATIENCE_S = 300.0
WORTH_SAYING_S = 5.0
MOST_B_PICTURES = 16
USUAL_DELAY = 8  # pictures between a packet and its picture, where they are reordered


class Pictures:
    """One stream's pictures in order, with None for each that is lost or may be built on a broken one."""

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, *, live: bool, on_wait: Callable[[], None]
    ) -> None:
        """A live stream ends when it has given no intact picture for a while. Before that, `on_wait` is called."""
        self.before_key: list[int | None] = []  # the timestamps of the packets before the first key frame
        self._container = container
        self._stream = stream
        self._live = live
        self._on_wait = on_wait
        self._intact_at = self._heard_at = time.monotonic()
        self._broken = False
        # Pictures come out late, so after an error, a key frame among the next few may be the one that failed.
        self._doubtful = 0
        self._doubtful_pts = self._last_key_pts = -math.inf

    def __iter__(self) -> Iterator[av.VideoFrame | None]:
        held: list[av.VideoFrame] = []
        for image in self._decoded():
            if image is None:
                yield from [None] * (len(held) + 1)
                held.clear()
                continue
            held.append(image)
            # A B-picture comes out before the later picture that it is built on, which may prove damaged.
            waits = image.pict_type == PictureType.B and self._stream.codec_context.has_b_frames
            if not waits or len(held) > MOST_B_PICTURES:
                # Damage often begins in the picture before the one where it shows, and a file can afford to wait.
                ready = len(held) - (not self._live)
                yield from held[:ready]
                del held[:ready]
                self._intact_at = time.monotonic()
        yield from held

    def _decoded(self) -> Iterator[av.VideoFrame | None]:
        skipping, started = False, False
        try:
            # Sound keeps a connection from timing out, so its packets are a chance to look at the clock.
            for packet, damaged, follows_loss in checked_packets(self._container, self._stream):
                if self._live and not self._is_worth_waiting(packet):
                    return
                if not is_of(packet, self._stream.index):
                    continue
                started |= packet.is_keyframe
                if not started and packet.size and not packet.is_discard:
                    # Some decoders would build pictures on the key frame that is missing.
                    self._broken = True
                    self.before_key.append(packet.pts)
                if (damaged or follows_loss) and not skipping:
                    yield from self._drained()
                    skipping = True
                if follows_loss:
                    yield None
                if packet.is_keyframe and not damaged:
                    skipping, self._last_key_pts = False, math.inf if packet.pts is None else packet.pts
                if not skipping:
                    yield from self._decode(packet)
                elif packet.size:
                    yield None
        except MemoryError:
            raise
        except av.FFmpegError, IndexError:  # the second if damage makes a stream appear midway
            yield from self._drained()
            yield None

    def _is_worth_waiting(self, packet: av.Packet) -> bool:
        now = time.monotonic()
        if is_of(packet, self._stream.index) and packet.size:
            if self._broken and self._heard_at - self._intact_at <= WORTH_SAYING_S < now - self._intact_at:
                self._on_wait()
            self._heard_at = now
        return now - self._heard_at <= LIVE_PATIENCE_S and now - self._intact_at <= KEY_FRAME_PATIENCE_S

    def _decode(self, packet: av.Packet | None) -> Sequence[av.VideoFrame | None]:
        codec = self._stream.codec_context
        try:
            return [image if self._is_intact(image) else None for image in self._stream.decode(packet)]
        except av.FFmpegError as error:
            _raise_if_out_of_memory(error, codec.width * codec.height)
            if not self._broken and not codec.codec.intra_only and self._last_key_pts > -math.inf:
                self._doubtful, self._doubtful_pts = USUAL_DELAY if codec.has_b_frames else 1, self._last_key_pts
            self._broken = True
            return [None]

    def _is_intact(self, image: av.VideoFrame) -> bool:
        """After damage, pictures are built on a broken one until the next key frame."""
        if image.is_corrupt:
            self._broken = True
        elif image.key_frame and (not self._doubtful or (image.pts is not None and image.pts > self._doubtful_pts)):
            self._broken, self._doubtful = False, 0
        else:
            self._doubtful = max(0, self._doubtful - 1)
        return not self._broken

    def _drained(self) -> Sequence[av.VideoFrame | None]:
        """What the decoder still holds, but for those that wait for earlier ones, which will not come."""
        codec = self._stream.codec_context
        images = self._decode(None)
        codec.flush_buffers()
        self._broken, self._doubtful = True, 0
        return [image if place < len(images) - codec.reorder_depth else None for place, image in enumerate(images)]


def _raise_if_out_of_memory(error: av.FFmpegError, pixels: int) -> None:
    """That is no damage, and the rest of the video must not pass for it."""
    if isinstance(error, MemoryError | BlockingIOError):  # the second if a thread cannot be started
        raise MemoryError from error
    # A picture that could not be allocated is often reported as invalid data, so see whether one can be.
    np.empty(3 * pixels, np.uint8)
