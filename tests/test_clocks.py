"""When a recording starts, and which recordings are one camera's."""

import os
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import Mock

import pytest

import videopatchcore as vpc
from videopatchcore.video.clock import Clock
from videopatchcore.video.header import Header
from videopatchcore.video.inputs import find_videos
from videopatchcore.video.joins import find_timelines

from .conftest import ffmpeg


class Recording:
    """A header without a file."""

    def __init__(self, name, seconds=60, tags=None):
        self.name, self.path = name, Path("/footage", name)
        self._header = Header(25, seconds, tags or {})

    def header(self):
        return self._header

    def fingerprint(self):
        return self.name


def timelines(*videos, timezone="Europe/Berlin", **options):
    videos = [Recording(video) if isinstance(video, str) else video for video in videos]
    found, failed = find_timelines(videos, Clock.of(timezone, **options))
    assert not failed
    return found


def start_of(video, **options):
    return timelines(video, **options)[0].entries[0].segment.clock(0)


def groups(*videos, **options):
    places = {getattr(video, "name", video): place for place, video in enumerate(videos)}
    return [[places[entry.video.name] for entry in timeline.entries] for timeline in timelines(*videos, **options)]


@pytest.mark.parametrize(
    "name",
    [
        "gate_20270102_013700.mp4",
        "2027-01-02_01-37-00.mkv",
        "cam2-20270102013700.avi",
        "Front 2027.01.02 at 01.37.00.mov",
        "2027-01-02T01:37:00.ts",
        "2027-01-02 01h37m00s.mp4",
        "2027-01-02 1.37.00 AM.mp4",
        "20270102T003700Z.mp4",
        "2027-01-02_00-37-00_UTC.mp4",
        "2027-01-01T19-37-00-0500.mp4",
        "gate_20270102_023700+0200.mp4",
        "gate_20270102_013700-0001.mp4",
        "NVR_ch1_main_20270102013700_20270102014700.dav",
        "RecM01_20270102_013700_014700_6D28808.mp4",
        "recordings/2027-01-02/00/gate/37.00.mp4",
        "gate/2027/01/02/01-37-00.mp4",
        "gate/20270102/013700.mp4",
        "2027-01-02/001/dav/01/01.37.00-01.47.00[R][0@0][0].dav",
        "2027-01-02T00-37-00-000Z.mp4",
        "2027-01-02T00:37:00.000000Z.mp4",
        "2027-01-02 02.37.00 GMT+2.mp4",
        "2027-01-02 05.37.00 +0500.mp4",
        "2027-01-01 19.37.00 -0500.mp4",
        "2027-01-02T05:37:00+05.mp4",
        "rec_20270102T013700-0001.mp4",
        "20270102_013700_WEST.mp4",
        "backup-2026-12-24/gate_20270102_013700.mp4",
    ],
)
def test_names_as_recorders_write_them(name):
    assert start_of(name) == "2027-01-02T01:37:00.000+01:00"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("2027-01-02 01-37-00 PM.mp4", "2027-01-02T13:37:00.000+01:00"),
        ("2027-01-02 12-37-00 AM.mp4", "2027-01-02T00:37:00.000+01:00"),
        ("2027-01-02 at 1.37.00\u202fPM.mov", "2027-01-02T13:37:00.000+01:00"),
        ("2027-01-02 01.37.00 p.m..mp4", "2027-01-02T13:37:00.000+01:00"),
        ("20270702_013700.250.mp4", "2027-07-02T01:37:00.250+02:00"),
        ("13-01-2027_01-37-00.mp4", "2027-01-13T01:37:00.000+01:00"),
        ("01.13.2027 01.37.00.mp4", "2027-01-13T01:37:00.000+01:00"),
        ("2027-10-31T02-30-00+0100.mp4", "2027-10-31T02:30:00.000+01:00"),
    ],
)
def test_other_times_in_names(name, start):
    assert start_of(name) == start


@pytest.mark.parametrize(
    "name",
    [
        "Test001.mp4",
        "710-2_cam01_spring_02_002.mp4",
        "20271399_999999.mp4",
        "1798853820.mp4",
        "2027-01-02/a.mp4",
        "export-2026-12-31/000042.mp4",
    ],
)
def test_a_name_without_a_time_gives_no_clock_and_no_message(name, caplog):
    assert start_of(name) is None and not caplog.text


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("02-01-2027_01-37-00.mp4", "the day or the month first"),
        ("gate_20270102_0137.mp4", "no time to the second"),
        ("20270102013700_exported_20270305120000.mp4", "several times"),
        ("20270102_013700_EST.mp4", "the time zone in its name"),
        ("2027-01-02/GX010123.MP4", "a time or a counter"),
        ("gate_20000101_000010.mp4", "never set"),
        ("gate_20271031_023000.mp4", "daylight saving repeats 2027-10-31 02:30:00"),
        ("gate_20270328_023000.mp4", "daylight saving skips"),
    ],
)
def test_an_ambiguous_name_gives_no_clock_and_says_why(name, reason, caplog):
    assert start_of(name) is None
    assert f"{name} has no clock" in caplog.text and reason in caplog.text


def test_files_that_are_counted_in_a_days_folder_have_no_clock(tmp_path):
    (folder := tmp_path / "2027-01-02").mkdir()
    for name in ("000001.mp4", "000002.mp4"):
        (folder / name).touch()
    assert start_of(str(folder / "000002.mp4")) is None


def test_metadata_settles_the_repeated_hour():
    for utc, offset in (("00:30:01", "+02:00"), ("01:30:00", "+01:00")):
        video = Recording("20271031_023000.mp4", tags={"creation_time": f"2027-10-31T{utc}.000000Z"})
        assert start_of(video) == f"2027-10-31T02:30:00.000{offset}"


def test_time_runs_on_through_a_change_of_daylight_saving():
    (timeline,) = timelines(Recording("20271031_015900.mp4", 7260), "20271031_030000.mp4")
    first = timeline.entries[0]
    assert first.hole_after is None and first.segment.clock(3720) == "2027-10-31T02:01:00.000+01:00"


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("02-01-2027_01-37-00.mp4", "%d-%m-%Y_%H-%M-%S"),
        ("20270102/01/37.mp4", "%Y%m%d/%H/%M"),
        ("37M00S_1798850220.mp4", "_%s"),
        ("270102/cam/x0137.mp4", "%y%m%d/*/x%H%M"),
        ("night.mp4", "2027-01-02 01:37"),
        ("gate_20200101_000000.mp4", datetime(2027, 1, 2, 0, 37, tzinfo=UTC)),
    ],
)
def test_a_pattern_or_a_start(name, clock):
    assert start_of(name, clock=clock) == "2027-01-02T01:37:00.000+01:00"


@pytest.mark.parametrize(("zone", "offset"), [("utc", "+00:00"), ("-5", "-05:00"), ("asia/kolkata", "+05:30")])
def test_time_zones(zone, offset):
    assert start_of("20270102_013700.mp4", timezone=zone) == f"2027-01-02T01:37:00.000{offset}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timezone": "Mars"}, "no time zone 'Mars'"),
        ({"since": "01:37"}, "write a date and time"),
        ({"since": "02/01/2027"}, "write a date and time"),
        ({"since": "2027-10-31 02:30"}, "daylight saving repeats"),
        ({"since": "2027-01-02", "until": "2027-01-01"}, "must be later than"),
        ({"clock": "%H%M"}, "needs %Y or %y"),
        ({"clock": "%Q"}, "cannot have '%Q'"),
        ({"clock": "2027-01-02"}, "One start cannot hold for several videos"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(vpc.UsageError, match=message):
        timelines("a.mp4", "b.mp4", **options)


def test_metadata_counts_only_where_it_can_be_trusted(van, tmp_path, caplog):
    ffmpeg("-i", van, "-c", "copy", "-metadata", "creation_time=2027-01-02T00:37:00Z", path := tmp_path / "a.mp4")
    (video,), _ = find_videos(path, None)
    assert start_of(video) is None and "--clock metadata" in caplog.text
    assert start_of(video, clock="metadata") == "2027-01-02T01:37:00.000+01:00"
    # As a recorder leaves it: last written when the footage ended.
    os.utime(path, (0, datetime(2027, 1, 2, 0, 37, 6, tzinfo=UTC).timestamp()))
    assert start_of(video) == "2027-01-02T01:37:00.000+01:00"
    assert start_of(video, clock="none") is None

    never_set = Recording("a.mp4", tags={"creation_time": "1970-01-01T00:00:05.000000Z"})
    assert start_of(never_set, clock="metadata") is None
    phone = Recording("a.mov", tags={"com.apple.quicktime.creationdate": "2027-01-02T01:37:00+0100"})
    assert start_of(phone) == "2027-01-02T01:37:00.000+01:00"


@pytest.mark.parametrize(
    "names",
    [
        ("gate_20270102_235900.mp4", "gate_20270103_000000.mp4"),
        ("2027-01-02/gate_20270102_235900.mp4", "2027-01-03/gate_20270103_000000.mp4"),
        ("gate/2027/01/02/23-59-00.mp4", "gate/2027/01/03/00-00-00.mp4"),
        ("2027-01-02/23/gate/59.00.mp4", "2027-01-03/00/gate/00.00.mp4"),
        ("2027-01-02/001/dav/01/01.59.00-02.00.00[R].dav", "2027-01-02/001/dav/02/02.00.00-02.01.00[R].dav"),
        ("2027/01/20270131_235900.mp4", "2027/02/20270201_000000.mp4"),
        ("2027010201/20270102_015900.mp4", "2027010202/20270102_020000.mp4"),
    ],
)
def test_one_cameras_files_are_joined_in_order_of_time(names):
    assert groups(*names[::-1]) == [[1, 0]]


@pytest.mark.parametrize(
    "names",
    [
        ("gate_20270102_013700.mp4", "yard_20270102_013800.mp4"),
        ("cam1_20270102_013700.mp4", "cam2_20270102_013800.mp4"),
        ("20270102_013700_1.mp4", "20270102_013800_2.mp4"),
        ("20270102_013700_100001.mp4", "20270102_013800_100002.mp4"),
        ("rec_20270102_013700-0001.mp4", "rec_20270102_013800-0002.mp4"),
        ("gate/20270102_013700.mp4", "yard/20270102_013800.mp4"),
        ("2027-01-02/01/gate/37.00.mp4", "2027-01-02/01/yard/38.00.mp4"),
        ("2027-01-02/03/013700.mp4", "2027-01-02/04/013800.mp4"),
        ("20270102_013700.mp4", "20270102_013705.mp4"),  # they overlap
    ],
)
@pytest.mark.parametrize("join", [False, True])
def test_different_cameras_are_never_joined(names, join):
    assert groups(*names, join=join) == [[0], [1]]


@pytest.mark.parametrize(
    ("clock", "names"),
    [
        ("%MM%SS_%s", ("37M00S_1798850220.mp4", "38M00S_1798850280.mp4")),
        ("%Y%m%d_%H%M%S_%x", ("a_20270102_013700_013800_1A4.mp4", "a_20270102_013800_013900_22B7.mp4")),
        ("%Y%m%d/%Y%m%d%H%M", ("20270102/202701022359.mp4", "20270103/202701030000.mp4")),
    ],
)
def test_a_patterns_fields_do_not_tell_cameras_apart(clock, names):
    assert groups(*names, clock=clock) == [[0, 1]]


def test_a_recording_inside_another_leaves_no_hole():
    names = ["20270102_013700.mp4", Recording("20270102_013710.mp4", 10), "20270102_013800.mp4"]
    assert groups(*names) == [[0, 2], [1]]
    twins = [f"20270102_01{minute}00.00{camera}.mp4" for minute in (37, 38) for camera in (1, 2)]
    assert groups(*twins) == [[0, 2], [1, 3]]


def broken(name):
    video = Recording(name)
    video.header = Mock(side_effect=vpc.InputError(f"{name} is not a readable video."))
    return video


def test_no_time_is_made_up_after_a_file_of_unknown_length():
    videos = [Recording("1.mp4"), broken("2.mp4"), Recording("3.mp4")]
    found, failed = find_timelines(videos, Clock.of("UTC", "2027-01-02", join=True))
    assert [t.entries[0].segment.clock(0) for t in found] == ["2027-01-02T00:00:00.000+00:00", None]
    assert list(failed) == ["2.mp4"]
    _, failed = find_timelines(videos, Clock.of("UTC", "2027-01-02", join=True, until="2027-01-03"))
    assert list(failed) == ["2.mp4", "3.mp4"]


def test_only_files_that_may_lie_in_the_window_can_fail():
    videos = [Recording("20261025_023000.mp4"), Recording("20270102_013700.mp4"), broken("20270109_120000.mp4")]
    assert groups(*videos, since="2027-01-02", until="2027-01-03") == [[1]]


def test_join_takes_each_folder_as_a_camera():
    assert groups("a/1.mp4", "a/2.mp4", "b/1.mp4") == [[0], [1], [2]]
    assert groups("a/2.mp4", "b/1.mp4", "a/1.mp4", join=True) == [[0, 2], [1]]
    (timeline,) = timelines("1.mp4", "2.mp4", join=True, clock="2027-01-02 01:37")
    assert timeline.entries[1].segment.clock(1) == "2027-01-02T01:38:01.000+01:00"


def test_clocks_may_be_seconds_off_and_a_hole_is_a_hole():
    lengths = {"00": 3619, "01": 3595, "02": 3540, "03": 3600}
    (timeline,) = timelines(*(Recording(f"20270102_{hour}0000.mp4", seconds) for hour, seconds in lengths.items()))
    assert [entry.hole_after for entry in timeline.entries] == [None, None, (3540, 3600), None]
    assert [entry.segment.offset_s for entry in timeline.entries] == [0, 3619, 7214, 10814]
    assert timeline.entries[3].segment.clock(0) == "2027-01-02T03:00:00.000+01:00"


def test_files_far_outside_a_window_are_not_even_opened():
    videos = [Recording(f"20270102_01{minute:02}00.mp4") for minute in range(60)]
    for video in videos[:28] + videos[34:]:
        video.header = None
    (timeline,) = timelines(*videos, since="2027-01-02 01:30:20", until="2027-01-02T00:32:10Z")
    assert [entry.wanted_s for entry in timeline.entries] == [40, 60, 10]
