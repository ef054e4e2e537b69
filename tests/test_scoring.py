import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import videopatchcore as vpc
from videopatchcore.engine import smoothing as smoothing_module
from videopatchcore.engine.fusion import Fusion
from videopatchcore.engine.hysteresis import Hysteresis
from videopatchcore.signals.presets import PRESETS, resolve_settings
from videopatchcore.signals.signal import HeldOut
from videopatchcore.video.clips import Span
from videopatchcore.video.segment import Segment, Stamp


def spans(count, frames, fps):
    rows = np.arange(count * frames).reshape(count, frames)
    stamps = [[Stamp(Segment("a"), index, index / fps) for index in row] for row in rows]
    return [Span(clip, np.append(row, row[-1] + 1) / fps, (1, 1)) for clip, row in zip(stamps, rows, strict=True)]


def smoothed(values, frames, fps, smoothing):
    return smoothing_module.smoothed(spans(len(values), frames, fps), values[:, None], smoothing)[:, 0]


def calibrated(preset, normal, reach):
    """From distances to levels, and from levels to scores, for all but the camera's signal."""
    signals = PRESETS[preset].signals()[:3]
    held_out = HeldOut(signals, {signal.name: normal[:, n] for n, signal in enumerate(signals)}, 0.99, reach)

    def levels(distances):
        return np.column_stack([s.level(distances[:, n], s.calibrate(held_out)) for n, s in enumerate(signals)])

    return levels, Fusion(signals, PRESETS[preset].scoring()).scores


def test_the_papers_smoothing_is_a_gaussian_over_frames():
    values = np.random.default_rng(0).random(80)
    bell = np.exp(-0.5 * (np.arange(-48, 49) / 12) ** 2)
    expected = np.convolve(values.repeat(4), bell / bell.sum(), "same")
    np.testing.assert_allclose(
        smoothed(values, 4, 30, PRESETS["paper"].scoring().smoothing)[48:-48], expected[48:-48], atol=1e-3
    )


@given(st.integers(1, 39), st.floats(0, 3))
def test_realtime_smoothing_looks_at_most_700_ms_ahead(changed, sigma_s):
    smoothing = resolve_settings("realtime", {"sigma_s": sigma_s}).scoring().smoothing
    curve = smoothed(np.arange(40) >= changed, 8, 30, smoothing)
    # The changed clip is complete only with its last frame.
    assert (8 * changed + 7 - np.flatnonzero(curve)[0]) / 30 <= 0.7


def test_realtime_smoothing_does_not_depend_on_the_frame_rate():
    values, smoothing = np.random.default_rng(0).random(30), PRESETS["realtime"].scoring().smoothing
    np.testing.assert_allclose(
        smoothed(values, 8, 30, smoothing)[::2], smoothed(values, 4, 15, smoothing), atol=2e-3
    )


def test_the_published_fusion():
    normal, test = np.random.default_rng(0).random((2, 200, 3))
    levels, scores = calibrated("paper-avenue", normal, lambda values: 0)

    def streams(distances):
        return np.column_stack([distances[:, :2] ** 4 @ [0.7, 0.3], distances[:, 2] ** 4])

    expected = (streams(test) - streams(normal).mean(axis=0)) / streams(normal).std(axis=0) @ [0.7, 0.3]
    np.testing.assert_allclose(scores(levels(test)), expected / 3)


def test_a_quiet_memory_does_not_drown_a_loud_one():
    normal = np.random.default_rng(0).lognormal(0, [0.1, 0.1, 2], (500, 3))
    levels_of, scores = calibrated("realtime", normal, lambda values: np.quantile(values, 0.99))
    assert 0.96 < np.mean(scores(levels_of(normal)) < 1) < 1
    levels = levels_of(np.array([[1, 3, 1], [0, 3, 0]]))
    np.testing.assert_allclose(scores(levels), levels[:, 1], rtol=0.01)
    assert levels[0, 1] > 2


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([], []),
        ([0.9] * 9, []),
        ([0, 0.9, 1, 2, 0.9, 0.1], [(2, 4, 2)]),
        ([1.2, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9, 1.1], [(0, 8, 1.2)]),
        ([1.2, 0, 0, 1.5], [(0, 3, 1.5)]),
        ([1.2, 0, 0, 0, 0, 0, 0.9, 1.5], [(0, 0, 1.2), (7, 7, 1.5)]),
    ],
)
def test_one_incident_is_one_event(scores, expected):
    hysteresis, episodes = Hysteresis(1), []
    for span, score in zip(spans(len(scores), 1, 4), scores, strict=True):
        if hysteresis.is_calm(span):
            episodes.append(hysteresis.close())
        hysteresis.add(span, np.array([score]), np.array([False]))
    assert [(e.start.frame, e.end.frame, e.peak_score) for e in [*episodes, hysteresis.open] if e] == expected


@pytest.mark.parametrize(
    ("preset", "overrides", "message"),
    [
        ("fast", {}, "no preset 'fast'. Choose from: realtime, paper"),
        ("realtime", {"margin": 1}, "has no setting 'margin'. It has: encoder"),
        ("paper", {"clip_frames": "2"}, "clip_frames cannot be '2': it should be greater than or equal to 3"),
        ("realtime", {"sigma_s": "nan"}, "sigma_s cannot be 'nan'"),
        ("realtime", {"precision": "int4"}, "should be 'int8', 'float16' or 'float32' or should be 'auto'"),
    ],
)
def test_bad_settings_name_the_value_and_the_choices(preset, overrides, message):
    with pytest.raises(vpc.UsageError, match=message):
        resolve_settings(preset, overrides)
