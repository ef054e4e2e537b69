"""What someone sees who explores from a prompt."""

import csv
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import videopatchcore as vpc


def test_dir_has_the_public_names_and_only_those():
    assert dir(vpc) == sorted(vpc.__all__) and "fit" in dir(vpc) and "importlib" not in dir(vpc)


def test_results_print_briefly(model, results):
    assert repr(results) == "<Results: 1 video, 650 frames, 2 events>"
    assert all(len(repr(each)) < 250 for each in (model, *results.scores, *results.events))


def test_results_display_as_a_curve_with_its_events_and_names_stay_text(results):
    name = "<script>&.mp4"
    renamed = replace(
        results,
        scores=[replace(results.scores[0], video=name)],
        events=[replace(event, video=name) for event in results.events],
    )
    shown = ElementTree.fromstring(renamed._repr_html_())
    assert not shown.findall(".//script") and name in "".join(shown.itertext())
    x, y = np.array([point.split(",") for point in shown.find(".//polyline").get("points").split()], float).T
    _, runner = shown.findall(".//rect")
    assert 0 <= x[y.argmin()] - float(runner.get("x")) <= float(runner.get("width"))


def test_the_tables_have_the_columns_of_the_files(demo, results):
    for table, name in ((results.frame_table(), "scores.csv"), (results.event_table(), "events.csv")):
        with (demo / name).open() as file:
            header, *rows = csv.reader(file)
        assert list(table) == header and {len(column) for column in table.values()} == {len(rows)}
        np.testing.assert_allclose(table[header[2]], [float(row[2]) for row in rows], atol=1e-3)


def test_a_single_frame_is_told_the_way(model):
    with pytest.raises(vpc.UsageError, match=r"a single frame.*model\.detector"):
        model.score(np.zeros((270, 480, 3), np.uint8))
