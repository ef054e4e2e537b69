"""A new signal is one class, and one line in a preset."""

import csv
import json

import numpy as np
import pytest

import videopatchcore as vpc
from videopatchcore.demo import scene
from videopatchcore.results.run import Output, write_results
from videopatchcore.signals.grid import cell_boxes
from videopatchcore.signals.motion import Motion
from videopatchcore.signals.patches import Patches, Seen
from videopatchcore.signals.presets import Realtime
from videopatchcore.signals.signal import Strongest

from .conftest import QUICK, encode, events_in


class Blush(Strongest):
    name = "blush"
    headline = "Something is red"
    meaning = "A part of the picture is redder than any was before."

    unit: float = 20

    def see(self, sight):
        cells = sight.clip.key.rgb((sight.size[0] // 16, sight.size[1] // 16)).reshape(-1, 3).astype(np.float32)
        return Seen.of(Patches((cells[:, :1] - cells[:, 1:2]) / self.unit, cell_boxes(sight.size)))


def flushed(seconds):
    """From 2 s on, the top left corner is red. In grey, it stays much as it was."""
    for number, picture in enumerate(scene.render(seconds, seed=5, fps=10)):
        if number >= 20:
            picture[:80, :120] = (picture[:80, :120] + np.array([67, -34, 0])).clip(0, 255)
        yield picture


def test_a_toy_signal_goes_through_fit_save_load_score_and_the_report(quick, tmp_path, monkeypatch):
    usual = Realtime.signals
    with monkeypatch.context() as patch:
        patch.setattr(Realtime, "signals", lambda self: [Blush(unit=10), *usual(self)])
        vpc.fit(quick / "normal.mp4", output=tmp_path / "m.vpc", **QUICK)
    with pytest.raises(vpc.InputError, match="uses the signal 'blush', which this version lacks"):
        vpc.load(tmp_path / "m.vpc")

    monkeypatch.setattr(Realtime, "signals", lambda self: [*usual(self), Blush()])
    model = vpc.load(tmp_path / "m.vpc")
    assert model.info()["signals"]["blush"]["unit"] == 10
    video = encode(tmp_path / "red.mp4", flushed(5), fps=10)
    write_results(model.plan(video), Output(tmp_path / "out", tmp_path / "m.vpc", annotate=True))

    (event,) = events_in(tmp_path / "out")
    assert (event["cause"], event["start_s"]) == ("blush", pytest.approx(2, abs=0.5))
    assert event["box"][:2] == [0, 0] and event["box"][2] <= 160
    with (tmp_path / "out/scores.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["blush"]) > 1
    page = (tmp_path / "out/report.html").read_text()
    assert json.dumps([Blush.headline, Blush.meaning]) in page
    assert (tmp_path / f"out/report-media/{event['id']}-normal.jpg").exists()

    model.learn(video)
    assert model.score(video).events == []


def test_a_model_scores_as_it_did_whatever_the_defaults_become(demo, van, monkeypatch):
    before = vpc.load(demo / "demo.vpc").score(van).scores[0].score
    usual = Realtime.signals
    monkeypatch.setattr(Realtime, "signals", lambda self: [Motion(slow=1, weight=5), *usual(self)[::-1]])
    np.testing.assert_array_equal(vpc.load(demo / "demo.vpc").score(van).scores[0].score, before)
