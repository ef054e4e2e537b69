"""Cut and damaged files are scored as far as they can be, and the rest is listed as unseen."""

import shutil

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.video.clips import ClipShape, cut_clips
from videopatchcore.video.file import VideoFile
from videopatchcore.video.source import EVERYTHING

from .conftest import QUICK, encode, ffmpeg, need


def test_a_truncated_file_is_scored_as_far_as_it_goes(model, calm, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(calm.read_bytes()[: calm.stat().st_size // 4])
    results = model.score(tmp_path / "cut.mp4")
    (gap,) = results.unseen
    assert 5 < gap.start_s < 10 and gap.end_s == pytest.approx(30, abs=0.1)
    assert results.scores[0].time_s[-1] == pytest.approx(gap.start_s, abs=0.1)
    assert results.events == []


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_damage_is_a_gap_and_no_anomaly(model, suffix, tmp_path):
    path = encode(tmp_path / f"a{suffix}", scene.render(8, seed=5))
    content = bytearray(path.read_bytes())
    with av.open(path) as container:
        third_key = [packet for packet in container.demux() if packet.is_keyframe][2]
    start = third_key.pos + third_key.size // 3
    content[start : start + 2000] = np.random.default_rng(0).bytes(2000)
    path.write_bytes(content)
    results = model.score(path)
    (gap,) = results.unseen
    assert (gap.start_s, gap.end_s) == pytest.approx((2, 3), abs=0.2)
    assert results.events == [] and results.scores[0].frame[-1] == 199


X264 = "-c:v libx264 -preset veryfast -g 25"
X265 = "-c:v libx265 -preset veryfast -x265-params log-level=none:keyint=25"
CODINGS = {
    "h264.mp4": f"{X264} -movflags faststart",
    "h264.mkv": f"{X264} -cluster_time_limit 500",
    "h264.ts": X264,
    "h265.mp4": f"{X265} -movflags faststart",
    "h265.ts": X265,
    "mpeg4.avi": "-c:v mpeg4 -q:v 3 -g 25",
    "mjpeg.avi": "-c:v mjpeg -q:v 5",
}


@pytest.fixture(scope="module")
def coded(calm, tmp_path_factory):
    """Eight seconds in each coding, with noise so that every packet has some length."""
    folder = tmp_path_factory.mktemp("coded")
    for name, options in CODINGS.items():
        ffmpeg("-i", calm, "-t", 8, "-vf", "scale=240:-2,noise=alls=12:allf=t", *options.split(), folder / name)
    return folder


def read(path):
    gaps = []
    return {
        f.index: (f.time_s, f.gray((60, 34))) for f in VideoFile(str(path), 25).frames(EVERYTHING, gaps.append)
    }, gaps


@pytest.mark.parametrize("name", CODINGS)
def test_after_a_lost_stretch_every_frame_is_intact_or_listed(coded, name, tmp_path):
    whole, _ = read(coded / name)
    for seed in range(8):
        content = bytearray((coded / name).read_bytes())
        start = int(np.random.default_rng(seed).uniform(0.1, 0.8) * len(content)) // 188 * 188
        # A network loses packets, and a disk leaves sectors blank.
        size = 188 * (100 if "mjpeg" in name else 22)
        content[start : start + size] = b"" if name.endswith(".ts") else bytes(size)
        (tmp_path / name).write_bytes(content)
        seen, gaps = read(tmp_path / name)
        assert gaps and len(seen) > 110
        for index, (time_s, picture) in whole.items():
            if index in seen:
                assert seen[index][0] == pytest.approx(time_s) and (seen[index][1] == picture).all(), (seed, index)
            else:
                assert any(gap.start_s - 0.01 <= time_s < gap.end_s for gap in gaps), (seed, index)


@pytest.mark.parametrize("name", [name for name in CODINGS if not name.endswith(".ts")])
def test_a_missing_last_second_is_listed(coded, name, tmp_path):
    content = (coded / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 7 // 8])
    seen, gaps = read(tmp_path / name)
    assert (gaps[-1].start_s, gaps[-1].end_s) == pytest.approx(((max(seen) + 1) / 25, 8), abs=0.15)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h265.ts"])
def test_a_file_that_starts_between_key_frames_loses_no_more_than_it_must(coded, name, tmp_path):
    with av.open(coded / name) as source, av.open(tmp_path / name, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        key = next(packet for packet in packets[10:] if packet.is_keyframe)
        usable = sum(packet.pts >= key.pts for packet in packets)
        for packet in packets[10:]:
            packet.stream = stream
            target.mux(packet)
    seen, gaps = read(tmp_path / name)
    whole, _ = read(coded / name)
    (gap,) = gaps
    assert (gap.start_s, gap.reason, len(seen)) == (0, "before the first key frame", usable)
    # Times and frame numbers count from the file's start.
    first = 199 - max(seen)
    assert gap.end_s == pytest.approx(min(seen) / 25, abs=0.002) and 8 <= first <= 12
    assert all((picture == whole[index + first][1]).all() for index, (_, picture) in seen.items())


def test_blanked_h265_raises_no_anomaly(model, calm, tmp_path):
    ffmpeg("-i", calm, "-t", 6, *X265.split(), path := tmp_path / "a.mp4")
    with av.open(path) as container:
        key = [packet for packet in container.demux() if packet.is_keyframe][2]
    content = bytearray(path.read_bytes())
    content[key.pos + key.size // 3 : key.pos + key.size // 3 + 512] = bytes(512)
    path.write_bytes(content)
    results = model.score(path)
    assert results.events == [] and [round(gap.end_s) for gap in results.unseen] == [3]


@pytest.mark.slow
def test_watching_and_evaluating_say_what_was_not_seen(model, demo, calm, van, tmp_path):
    for part, video in (("train", demo / "demo-normal.mp4"), ("test", van)):
        (tmp_path / part).mkdir()
        shutil.copy(video, tmp_path / part)
    (cut := tmp_path / "test/cut.mp4").write_bytes(calm.read_bytes()[: calm.stat().st_size // 4])
    (tmp_path / "labels.csv").write_text("video,start_s,end_s\nvan,2.5,6\n")
    (unseen,) = [message for message in model.watch(cut) if message["type"] == "unseen"]
    assert 5 < unseen["start_s"] < 10 and unseen["end_s"] == pytest.approx(30, abs=0.1)
    need("eval")
    metrics = vpc.evaluate(tmp_path, **QUICK).metrics
    assert metrics["unseen_s"] == pytest.approx(unseen["end_s"] - unseen["start_s"], abs=0.01)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder, pictures = tmp_path_factory.mktemp("tiny"), [p[::5, ::5] for p in scene.render(2, seed=5)]
    return [encode(folder / f"a{suffix}", pictures) for suffix in (".mp4", ".mkv", ".ts", ".avi", ".h264")]


@given(st.integers(0, 4), st.floats(0, 1), st.integers(0, 600))
def test_any_cut_or_damage_gives_frames_in_order_or_a_clear_error(tiny, kind, share, length):
    content = bytearray(tiny[kind].read_bytes())
    place = int(share * len(content))
    content[place : place + length if length else None] = np.random.default_rng(place).bytes(length)
    path = tiny[kind].with_stem("damaged")
    path.write_bytes(content)
    try:
        clips = list(cut_clips(VideoFile(str(path), 25).frames(), ClipShape(3, 0.25)))
    except vpc.InputError as error:
        assert path.name in str(error)
        return
    times = np.concatenate([clip.span.edges_s[:-1] for clip in clips])
    assert np.isfinite(times).all() and (np.diff(times) > 0).all()
    assert all(clip.key.rgb((16, 16)).shape == (16, 16, 3) for clip in clips)
