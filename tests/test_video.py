"""Ordinary files, at the one place where video enters."""

import os
import shutil

import av
import cv2
import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.video.file import VideoFile
from videopatchcore.video.inputs import find_videos
from videopatchcore.video.source import EVERYTHING

from .conftest import decode, encode, ffmpeg

H264 = "-c:v libx264 -preset veryfast -crf 18"
ORDINARY = {
    "a.mkv": "-c copy",
    "a.mov": "-c copy",
    "a.ts": "-c copy",
    "a.h264": "-c copy",
    "b-frames.avi": H264,
    "a.webm": "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 20 -b:v 0",
    "a.mjpeg": "-q:v 2",
    "h265.mp4": "-c:v libx265 -preset ultrafast -crf 18 -x265-params log-level=none",
    "10-bit.mp4": f"{H264} -pix_fmt yuv420p10le",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
    "full-range.mp4": f"{H264} -vf scale=out_range=pc -color_range pc",
    "odd-size.mkv": f"{H264} -vf scale=481:271,setsar=1 -pix_fmt yuv444p",
    "anamorphic.mp4": f"{H264} -vf scale=720:270,setsar=2/3",
    "late-start.ts": "-c copy -output_ts_offset 5000",
    "wrapping.ts": "-c copy -output_ts_offset 95440",
    "variable-rate.mkv": rf"{H264} -vf select=lt(n\,50)+not(mod(n\,2)) -fps_mode passthrough",
    "alpha.webm": r"-c:v libvpx -deadline realtime -b:v 4M -auto-alt-ref 0 -fps_mode passthrough "
    r"-vf select=mod(n+1\,7),format=yuva420p,noise=c3s=60:c3f=t",
    "late-start.mkv": "-c copy -output_ts_offset 600",
    "wrong-rate.ts": "-c copy -bsf:v h264_metadata=tick_rate=120",
    "longer-sound.mkv": "-f lavfi -t 7 -i sine -c:v copy",
    "audio-first.mkv": "-f lavfi -t 6 -i anullsrc -map 1 -map 0 -c:v copy",
}


@pytest.fixture(scope="module")
def clean(demo, van):
    (event,) = vpc.load(demo / "demo.vpc").score(van).events
    return event


def assert_like(clean, results):
    (event,) = results.events
    assert (results.failed, results.unseen, event.cause) == ([], [], clean.cause)
    assert (event.start_s, event.end_s) == pytest.approx((clean.start_s, clean.end_s), abs=0.55)  # two clips
    assert results.scores[0].time_s[0] == 0 and (np.diff(results.scores[0].time_s) > 0).all()


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_files_give_the_same_event(model, van, clean, name, tmp_path):
    ffmpeg("-i", van, *ORDINARY[name].split(), tmp_path / name)
    assert_like(clean, model.score(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "frame", "reason"), [("a.ts", 39, "clock jumps 900 s"), ("a.mp4", 146, "not recorded")]
)
def test_a_jump_in_time_is_reported_and_changes_no_event(model, van, clean, name, frame, reason, tmp_path):
    jump = rf"-bf 0 -vf setpts=PTS+gt(N\,{frame})*900/TB -fps_mode passthrough"
    ffmpeg("-i", van, *f"{H264} {jump}".split(), tmp_path / name)
    results = model.score(tmp_path / name)
    (gap,) = results.unseen
    assert reason in gap.reason and gap.start_s == pytest.approx((frame + 1) / 25)
    assert (results.events[0].start_s, results.events[0].end_s) == pytest.approx(
        (clean.start_s, clean.end_s), abs=0.3
    )


def test_colours_that_cannot_be_converted_fail_that_file_alone(model, van, tmp_path):
    ffmpeg("-i", van, "-c", "copy", "-bsf:v", "h264_metadata=matrix_coefficients=8", tmp_path / "odd.mp4")
    results = model.score([tmp_path / "odd.mp4", van])
    assert ["odd.mp4 is in a colour format" in failure.reason for failure in results.failed] == [True]
    assert len(results.events) == 1


def test_interlaced_pictures(model, clean, tmp_path):
    fields = list(scene.render(8, seed=2, incidents=True, fps=50))[100:]
    for top, bottom in zip(fields[::2], fields[1::2], strict=True):
        top[1::2] = bottom[1::2]
    options = {"flags": "+ildct+ilme", "b": "6M"}
    path = encode(tmp_path / "a.ts", fields[::2], codec="mpeg2video", options=options)
    assert_like(clean, model.score(path))


def test_a_rotation_flag_is_applied(model, van, clean, tmp_path):
    sideways = encode(tmp_path / "sideways.mp4", (np.rot90(picture, -1) for picture in decode(van)))
    with av.open(sideways) as source, av.open(tmp_path / "flagged.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(90)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    assert_like(clean, results := model.score(tmp_path / "flagged.mp4"))
    assert results.events[0].box[1] == pytest.approx(clean.box[1], abs=40)


def test_cover_art_is_not_the_video(model, van, clean, tmp_path):
    cv2.imwrite(tmp_path / "art.png", np.zeros((64, 64, 3), np.uint8))
    mapping = ["-map", 0, "-map", 1, "-c", "copy", "-disposition:0", "attached_pic"]
    ffmpeg("-i", tmp_path / "art.png", "-i", van, *mapping, tmp_path / "a.mp4")
    assert_like(clean, model.score(tmp_path / "a.mp4"))


def test_a_resolution_that_changes_midway(model, van, clean, tmp_path):
    pictures = decode(van)
    first = encode(tmp_path / "1.ts", pictures[:40])
    second = encode(tmp_path / "2.ts", (cv2.resize(picture, (640, 360)) for picture in pictures[40:]))
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_like(clean, model.score(tmp_path / "both.ts"))


@pytest.mark.parametrize("count", [20, 9000])
def test_a_header_with_the_wrong_frame_count(model, van, clean, count, tmp_path):
    ffmpeg("-i", van, "-q:v", 2, path := tmp_path / "a.avi")
    content = bytearray(path.read_bytes())
    for field in (content.index(b"avih") + 24, content.index(b"strh") + 40):
        content[field : field + 4] = count.to_bytes(4, "little")
    path.write_bytes(content)
    assert_like(clean, model.score(path))


@pytest.mark.parametrize("fps", [10, 60])
def test_a_header_with_the_wrong_rate(model, van, clean, fps, tmp_path):
    ffmpeg("-i", van, "-c", "copy", path := tmp_path / "a.mkv")
    field = bytes.fromhex("23e38384")  # a frame's default duration, in nanoseconds
    stated = path.read_bytes().replace(field + (10**9 // 25).to_bytes(4), field + (10**9 // fps).to_bytes(4))
    assert stated != path.read_bytes()
    path.write_bytes(stated)
    assert_like(clean, results := model.score(path))
    np.testing.assert_allclose(results.scores[0].time_s, np.arange(150) / 25, atol=1e-3)


def test_joined_recordings_whose_streams_are_numbered_differently(model, van, clean, tmp_path):
    pictures = decode(van)
    first = encode(tmp_path / "1.ts", pictures[:40])
    second = encode(tmp_path / "2.ts", pictures[40:], container_options={"mpegts_start_pid": "300"})
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_like(clean, results := model.score(tmp_path / "both.ts"))
    assert len(results.scores[0].frame) == 150


def test_a_camera_that_does_not_count_its_packets(model, van, clean, tmp_path):
    ffmpeg("-i", van, "-c", "copy", path := tmp_path / "a.ts")
    packets = np.fromfile(path, np.uint8).reshape(-1, 188)
    packets[:, 3] &= 0xF0
    packets.tofile(path)
    assert_like(clean, model.score(path))


@pytest.mark.parametrize("suffix", [".JPG", ".png", ".bmp", ".tif"])
def test_frame_folders(model, van, clean, suffix, tmp_path):
    for number, picture in enumerate(decode(van), 1):
        cv2.imwrite(
            tmp_path / f"{number}{suffix}",
            picture[..., ::-1] * np.uint16(257) if suffix == ".tif" else picture[..., ::-1],
        )
    for litter in (".DS_Store", f"._1{suffix}", "Thumbs.db"):
        (tmp_path / litter).write_text("litter")
    assert_like(clean, results := model.score(tmp_path))
    assert len(results.scores[0].frame) == 150


def test_an_unreadable_frame_is_a_gap(tmp_path):
    for number in range(4):
        cv2.imwrite(tmp_path / f"{number}.png", np.zeros((8, 8), np.uint8))
    (tmp_path / "2.png").unlink()
    (tmp_path / "2.png").symlink_to("gone")
    ((folder,), _), gaps = find_videos(tmp_path, 10), []
    assert [frame.index for frame in folder.frames(EVERYTHING, gaps.append)] == [0, 1, 3]
    assert folder.fingerprint()
    assert [(gap.start_s, round(gap.end_s, 3)) for gap in gaps] == [(0.2, 0.3)]


@pytest.mark.parametrize(
    "name", ["a b.mp4", "concat:x.mp4", "pipe:0", "%03d.mp4", "[1]*.mp4", "камера.mp4", "-.mp4"]
)
def test_a_name_is_never_a_url_or_a_pattern(van, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(van, name)
    ((video,), _) = find_videos(name, None)
    assert (video.name, len(list(video.frames()))) == (name, 150)


def test_folders_are_walked_in_natural_order_and_names_stay_as_typed(van, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("10.mp4", "9.MP4", "x/1.mp4", ".hidden.mp4", "notes.txt", "thumbnail.jpg"):
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        shutil.copy(van, tmp_path / "in" / name)
    (tmp_path / "in/x/loop").symlink_to(tmp_path / "in")
    (tmp_path / "nothing").mkdir()
    videos, failed = find_videos(["./in", "in/10.mp4", "nothing"], None)
    assert [video.name for video in videos] == ["./in/9.MP4", "./in/10.mp4", "./in/x/1.mp4"]
    assert failed == {"nothing": "nothing holds no videos and no frames."}


def test_seeking_finds_the_frames_that_reading_does(calm):
    video = VideoFile(str(calm), 25)
    everything = {frame.index: frame.rgb((32, 18)) for frame in video.frames()}
    found = list(video.frames([(0.2, 0.3), (17.5, 17.6), (29.9, 99)]))
    assert [frame.index for frame in found] == [5, 6, 7, 438, 439, 748, 749]
    assert all((frame.rgb((32, 18)) == everything[frame.index]).all() for frame in found)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("flips", [{"hflip": True}, {"vflip": True}])
def test_a_mirroring_flag_is_applied_as_ffmpeg_shows_it(turns, flips, tmp_path):
    plain = encode(tmp_path / "plain.mp4", scene.render(0.1, seed=1))
    with av.open(plain) as source, av.open(tmp_path / "flagged.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(90 * turns, **flips)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    # PyAV's flags mean: turn anticlockwise, and then mirror.
    expected = np.flip(np.rot90(decode(plain)[0], turns), 1 if "hflip" in flips else 0)
    shown = next(VideoFile(str(tmp_path / "flagged.mp4"), 25).frames()).rgb()
    assert np.abs(shown.astype(int) - expected).mean() < 2


def test_a_raw_stream_runs_at_the_rate_that_it_states(model, tmp_path):
    raw = encode(tmp_path / "a.h264", scene.render(6, seed=5, fps=10), fps=10)
    results = model.score(raw)
    assert results.events == [] and results.scores[0].time_s[-1] == pytest.approx(5.9)
    assert model.score(raw, fps=20).scores[0].time_s[-1] == pytest.approx(2.95)


def test_a_playlist_is_read_if_it_ends_and_refused_if_not(model, van, clean, tmp_path):
    ffmpeg("-i", van, "-c", "copy", "-hls_time", 1, "-hls_list_size", 0, playlist := tmp_path / "a.m3u8")
    assert_like(clean, model.score(playlist))
    playlist.write_text(playlist.read_text().replace("#EXT-X-ENDLIST", ""))
    (tmp_path / "master.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\na.m3u8\n")
    for name in ("a.m3u8", "master.m3u8"):
        with pytest.raises(vpc.InputError, match="a playlist without an end"):
            model.score(tmp_path / name)


def test_a_pipe_is_refused_and_not_waited_for(model, tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    with pytest.raises(vpc.InputError, match="is a pipe"):
        model.score(tmp_path)


def test_a_title_that_is_not_utf_8(model, van, clean, tmp_path):
    ffmpeg("-i", van, "-c", "copy", "-metadata", "title=caf\udce9", tmp_path / "a.mkv")
    assert_like(clean, model.score(tmp_path / "a.mkv"))
