"""Which videos make one timeline."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError, UsageError
from .clock import Clock
from .names import UnclearTime
from .source import Video
from .starts import Start, find_starts, warn_of_unclear
from .timeline import Entry, Timeline

LONGEST_FILE_S = 86_400
# Timelines of one camera that a video can still go on from.
MOST_OPEN = 16


def find_timelines(videos: Sequence[Video], clock: Clock) -> tuple[list[Timeline], dict[str, str]]:
    """The timelines, in the order of their videos, and the reason for each video that is on none."""
    starts, unclear = find_starts(videos, clock)
    if isinstance(clock.source, float):
        if len(videos) > 1 and not clock.join:
            raise UsageError("One start cannot hold for several videos: join them, or give the clock a pattern.")
        starts = {videos[0].name: Start(clock.source, None)} if videos else {}
    if not clock.has_window:
        warn_of_unclear(unclear)

    groups: dict[object, list[Video]] = defaultdict(list)
    for video in videos:
        groups[_group_of(video, starts, clock)].append(video)
    timelines: list[Timeline] = []
    failed: dict[str, str] = {}
    for group in groups.values():
        for entries in _runs(group, starts, clock, failed):
            if entries[0].segment.start is not None or not clock.has_window:
                timelines += _within_window(entries, clock)
                continue
            for name in (entry.video.name for entry in entries):
                reason = unclear.get(name) or UnclearTime("its name has no time; give it one with --clock")
                if reason.near is None or clock.since - LONGEST_FILE_S < reason.near < clock.until + 3600:
                    failed[name] = f"{name} has no clock to compare with since and until: {reason}."
    return timelines, failed


def _group_of(video: Video, starts: dict[str, Start], clock: Clock) -> object:
    if isinstance(clock.source, float):
        return "all"
    if video.name in starts and starts[video.name].camera:
        return "camera", starts[video.name].camera
    # Each camera usually has a folder of its own.
    return ("folder", Path(video.name).absolute().parent) if clock.join else ("video", video.name)


def _runs(videos: list[Video], starts: dict[str, Start], clock: Clock, failed: dict[str, str]) -> list[list[Entry]]:
    """One camera's timelines. There are several where recordings overlap, or where a failure hides their order."""
    if not all(video.name in starts for video in videos):
        return _runs_in_order(videos, starts, clock, failed)
    videos = sorted(videos, key=lambda video: starts[video.name].at)
    times = [starts[video.name].at for video in videos]
    first, stop = max(0, bisect.bisect_right(times, clock.since) - 1), bisect.bisect_left(times, clock.until)
    runs: list[list[Entry]] = []
    # One more on either side, since clocks can be off and a hole has two ends. The rest are not even opened.
    for place in range(max(0, first - 1), min(stop + 1, len(videos))):
        reasons = failed if first <= place < stop else {}
        if not (entry := _entry(videos[place], starts, clock, reasons, measured=len(videos) > 1)):
            continue
        if fitting := [run for run in runs[-MOST_OPEN:] if not _overlaps(run[-1], entry)]:
            run = fitting[int(np.argmin([abs(_late_s(run[-1], entry)) for run in fitting]))]
            run[-1:] = _joined(run[-1], entry)
        else:
            # As if the skipped videos were there, so that clips are cut where they would be without a window.
            runs.append([_moved(entry, 0, times[place] - times[0], 0)])
    return runs


def _runs_in_order(
    videos: list[Video], starts: dict[str, Start], clock: Clock, failed: dict[str, str]
) -> list[list[Entry]]:
    runs: list[list[Entry]] = [[]]
    for video in videos:
        if not (entry := _entry(video, starts, clock, failed, measured=len(videos) > 1)):
            runs.append([])
        else:
            runs[-1][-1:] = _joined(runs[-1][-1], entry) if runs[-1] else [entry]
    return [run for run in runs if run]


def _entry(
    video: Video, starts: dict[str, Start], clock: Clock, failed: dict[str, str], measured: bool
) -> Entry | None:
    try:
        entry = Entry.of(video)
        if measured and not entry.duration_s:
            entry = replace(entry, duration_s=video.stored_frames() / entry.fps)
    except InputError as error:
        failed[video.name] = str(error)
        return None
    start = starts[video.name].at if video.name in starts else None
    return replace(entry, segment=replace(entry.segment, start=start, zone=clock.zone))


def _late_s(before: Entry, after: Entry) -> float:
    """How long after the end of one video the next starts, by their clocks."""
    if before.segment.start is None or after.segment.start is None:
        return 0.0
    return after.segment.start - before.segment.start - before.duration_s


def _overlaps(before: Entry, after: Entry) -> bool:
    """By more than a recorder's clock is off, or than it repeats of the last file."""
    return -_late_s(before, after) > min(max(10.0, 0.02 * before.duration_s), 0.75 * before.duration_s + 0.5)


def _joined(before: Entry, after: Entry) -> list[Entry]:
    late_s = _late_s(before, after)
    # Names are rounded to seconds, and a camera's frame rate is not quite what it states.
    slack_s = min(max(1.0, before.duration_s / 2), 3.0) + 0.002 * before.duration_s
    hole_s = late_s if late_s > slack_s else 0.0
    if hole_s:
        before = replace(before, hole_after=(before.duration_s, before.duration_s + hole_s))
    if after.segment.start is None and before.segment.start is not None:
        after = replace(after, segment=replace(after.segment, start=before.segment.start + before.duration_s))
    frames = before.segment.offset_frames + round((before.duration_s + hole_s) * before.fps)
    after = _moved(after, before.segment.number + 1, before.end_s + hole_s, frames)
    return [before, replace(after, seamless=abs(late_s) <= slack_s)]


def _moved(entry: Entry, number: int, offset_s: float, offset_frames: int) -> Entry:
    return replace(
        entry, segment=replace(entry.segment, number=number, offset_s=offset_s, offset_frames=offset_frames)
    )


def _within_window(entries: list[Entry], clock: Clock) -> Iterator[Timeline]:
    kept: list[Entry] = []
    for entry in entries:
        since_s, until_s = (at - (entry.segment.start or 0) for at in (clock.since, clock.until))
        hole = entry.hole_after and (max(since_s, entry.hole_after[0]), min(until_s, entry.hole_after[1]))
        hole = hole if hole and hole[0] < hole[1] else None
        if hole or (until_s > 0 and since_s < (entry.duration_s or math.inf)):
            segment = replace(entry.segment, number=len(kept))
            kept.append(replace(entry, segment=segment, wanted=(max(0.0, since_s), until_s), hole_after=hole))
    if kept:
        yield Timeline(kept)
