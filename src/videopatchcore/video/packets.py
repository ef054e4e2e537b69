"""The damage and the losses that show in a container's packets, before any decoding."""

from collections.abc import Iterator

import av
from av.container import InputContainer

from .pace import LONGEST_PAUSE_S

# These codecs escape runs of zeros, so a long one inside a packet is a sector that was never written.
ESCAPING = ("h264", "hevc", "mpeg2video", "mpeg4")
ZEROS = bytes(256)
# Matroska puts a few dozen bytes between packets, so more than this were skipped as unreadable.
SKIPPED_BYTES = 256


def is_of(packet: av.Packet, index: int) -> bool:
    return packet.stream is not None and packet.stream.index == index


def checked_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[tuple[av.Packet, bool, bool]]:
    """All packets. For each of `stream`: whether it is damaged, and whether some were lost before it."""
    escaping, kind = stream.codec_context.name in ESCAPING, container.format.name
    losses = _AviLosses(stream) if kind == "avi" else _MatroskaLosses(stream) if "matroska" in kind else None
    first = counting = True
    for packet, flagged in _with_flags(container.demux(), stream):
        follows_loss = losses is not None and losses.before(packet)
        if not is_of(packet, stream.index) or not packet.size:
            yield packet, False, False
            continue
        blanked = escaping and _is_blanked(bytes(packet))
        if first:
            # What shows from the very start is a camera's habit: padding with zeros, or not counting its packets.
            escaping, counting = escaping and not blanked, not flagged
        yield packet, (escaping and blanked) or (counting and flagged), follows_loss
        first = False


def _with_flags(packets: Iterator[av.Packet], stream: av.VideoStream) -> Iterator[tuple[av.Packet, bool]]:
    """FFmpeg flags a break in MPEG-TS's count one packet early, and also where two whole recordings were joined."""
    held: list[av.Packet] = []
    for packet in packets:
        if not is_of(packet, stream.index):
            yield packet, False
            continue
        if len(held) == 2 or (held and not packet.size):
            joined = packet.is_keyframe and _leaves_no_hole(held[-1], packet)
            yield from ((earlier, not joined) for earlier in held)
            held = []
        if held or packet.is_corrupt:
            held.append(packet)
        else:
            yield packet, False
    yield from ((earlier, True) for earlier in held)


def _leaves_no_hole(last: av.Packet, following: av.Packet) -> bool:
    """A longer pause is a jump of the clock, which is told as such."""
    if last.dts is None or following.dts is None or not last.time_base:
        return False
    pause = following.dts - last.dts
    return pause <= 1.5 * (last.duration or 0) or pause * last.time_base > LONGEST_PAUSE_S


def _is_blanked(content: bytes) -> bool:
    """Zeros before a start code, or at the very end, are padding."""
    start = content.find(ZEROS)
    return start >= 0 and content[start:].lstrip(b"\0")[:1] > b"\1"


class _MatroskaLosses:
    """FFmpeg passes over what it cannot read without a word. Both the place in the file and the time leap then."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream.index
        self._read_to = self._shown_until = 0
        self._leapt = False

    def before(self, packet: av.Packet) -> bool:
        if packet.pos is None or packet.pts is None:
            return False
        self._leapt |= 0 < self._read_to < packet.pos - SKIPPED_BYTES
        extras = sum(data.data_size for data in packet.iter_sidedata())
        # Packets of sound that are laced together all have the place of the first.
        self._read_to = max(packet.pos, self._read_to) + packet.size + extras
        if not is_of(packet, self._stream):
            return False
        duration = packet.duration or 0
        lost = self._leapt and 0 < self._shown_until < packet.pts - duration / 2
        self._leapt = False
        self._shown_until = max(packet.pts + duration, self._shown_until)
        return lost


class _AviLosses:
    """AVI's frames are timed by counting them, so only the index shows that some were passed over."""

    HEADER_BYTES = 8

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream.index
        self._entries = stream.index_entries
        self._behind = 0

    def before(self, packet: av.Packet) -> bool:
        """It also corrects the packet's time."""
        if not is_of(packet, self._stream) or packet.dts is None or packet.pos is None:
            return False
        earlier = self._behind
        first = max(0, self._entries.search_timestamp(packet.dts + earlier, any_frame=True))
        for number in range(first, len(self._entries)):
            entry = self._entries[number]
            if entry.pos + self.HEADER_BYTES == packet.pos:
                self._behind = max(earlier, entry.timestamp - packet.dts)
            if entry.pos + self.HEADER_BYTES >= packet.pos:
                break
        packet.dts += self._behind
        return self._behind > earlier
