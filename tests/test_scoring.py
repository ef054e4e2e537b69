import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

import videopatchcore as vpc
from videopatchcore.scoring.fusion import Fusion
from videopatchcore.scoring.hysteresis import Hysteresis
from videopatchcore.scoring.smoothing import smooth
from videopatchcore.settings import PRESETS, resolve_settings
from videopatchcore.video.clips import Span


def spans(count, frames, fps):
    indices = np.arange(count * frames).reshape(count, frames)
    return [Span(row, row / fps, (row[-1] + 1) / fps, (1, 1)) for row in indices]


def smoothed(values, frames, fps, smoothing):
    clips = (
        (span, np.array([value]), None) for span, value in zip(spans(len(values), frames, fps), values, strict=True)
    )
    return np.concatenate([rows[:, 0] for _, rows, _ in smooth(clips, smoothing)])


def test_the_papers_smoothing_is_a_gaussian_over_frames():
    values = np.random.default_rng(0).random(80)
    expected = gaussian_filter1d(values.repeat(4), 12)
    np.testing.assert_allclose(
        smoothed(values, 4, 30, PRESETS["paper"].smoothing)[48:-48], expected[48:-48], atol=1e-3
    )


@given(st.integers(1, 39), st.floats(0, 3))
def test_realtime_smoothing_looks_at_most_700_ms_ahead(changed, sigma_s):
    smoothing = resolve_settings("realtime", {"sigma_s": sigma_s}).smoothing
    curve = smoothed(np.arange(40) >= changed, 8, 30, smoothing)
    # The changed clip is complete only with its last frame.
    assert (8 * changed + 7 - np.flatnonzero(curve)[0]) / 30 <= 0.7


def test_realtime_smoothing_does_not_depend_on_the_frame_rate():
    values, smoothing = np.random.default_rng(0).random(30), PRESETS["realtime"].smoothing
    np.testing.assert_allclose(
        smoothed(values, 8, 30, smoothing)[::2], smoothed(values, 4, 15, smoothing), atol=2e-3
    )


def test_the_published_fusion():
    normal, test = np.random.default_rng(0).random((2, 200, 3))
    fusion = Fusion.fit(PRESETS["paper-avenue"].fusion, normal, lambda trial: trial.levels(normal) / 100, 0.99)

    def streams(distances):
        return np.column_stack([distances[:, :2] ** 4 @ [0.7, 0.3], distances[:, 2] ** 4])

    expected = (streams(test) - streams(normal).mean(axis=0)) / streams(normal).std(axis=0) @ [0.7, 0.3]
    np.testing.assert_allclose(fusion.combine(fusion.levels(test)), expected / 3)


def test_a_quiet_memory_does_not_drown_a_loud_one():
    normal = np.random.default_rng(0).lognormal(0, [0.1, 0.1, 2], (500, 3))
    fusion = Fusion.fit(PRESETS["realtime"].fusion, normal, lambda trial: trial.levels(normal), 0.99)
    assert 0.96 < np.mean(fusion.combine(fusion.levels(normal)) < 1) < 1
    levels = fusion.levels(np.array([[1, 3, 1], [0, 3, 0]]))
    np.testing.assert_allclose(fusion.combine(levels), levels[:, 1], rtol=0.01)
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
    hysteresis = Hysteresis(1)
    steps = zip(spans(len(scores), 1, 4), scores, strict=True)
    episodes = [hysteresis.step(span, np.array([score]), np.array([False])) for span, score in steps]
    assert [(e.first_frame, e.last_frame, e.peak_score) for e in [*episodes, hysteresis.open] if e] == expected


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
