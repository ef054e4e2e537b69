"""Work follows change: the encoder, the search and a fit each leave alone what is as it was."""

import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import videopatchcore as vpc
from videopatchcore.backends import search
from videopatchcore.backends.canvas import BLOCK, STRIDES, Canvas, canvas_for, reached
from videopatchcore.backends.encoder import Encoder
from videopatchcore.backends.graph import SHIPPED
from videopatchcore.backends.pool import Pool
from videopatchcore.backends.turns import Turns
from videopatchcore.demo import scene
from videopatchcore.fitting import holdout
from videopatchcore.memory.latest import Hints

from .conftest import BACKEND, QUICK
from .test_memory import cdist, cloud, index_of

SIZE = (256, 160)
PATCH = np.s_[64:104, 120:144]


@pytest.fixture(scope="module")
def pictures():
    """The second has a figure that the first lacks."""
    empty = np.ascontiguousarray(next(scene.render(1, seed=1))[-SIZE[1] :, : SIZE[0]])
    entered = empty.copy()
    entered[PATCH] = np.random.default_rng(0).integers(0, 256, (5, 3, 1)).repeat(8, 0).repeat(8, 1)
    return empty, entered


def runtime_of(pictures, precision):
    return BACKEND.runtime(Encoder.prepare(SHIPPED, precision, SIZE, lambda: pictures, gpu=False))


@pytest.fixture(scope="module")
def sparse(pictures):
    return runtime_of(pictures, "int8")


def patch_blocks():
    pixels = np.zeros(SIZE[::-1], bool)
    pixels[PATCH] = True
    return pixels[::BLOCK, ::BLOCK].copy()


def test_the_sparse_graph_is_the_same_network(pictures, sparse):
    exact = Canvas(runtime_of(pictures, "float32")).paint(pictures[1]).cells
    cells = canvas_for(sparse).paint(pictures[1]).cells
    # What is left is the rounding of int8.
    assert np.linalg.norm(cells - exact) < 0.2 * np.linalg.norm(exact)


def test_a_change_is_encoded_alone_and_nearly_as_in_the_whole_picture(pictures, sparse):
    canvas = canvas_for(sparse)
    before = canvas.paint(pictures[0]).cells
    after, whole = canvas.paint(pictures[1], patch_blocks()), canvas_for(sparse).paint(pictures[1]).cells
    new = after.is_new.ravel()
    assert 0 < new.mean() < 0.2
    np.testing.assert_array_equal(after.cells[~new], before[~new])
    assert np.linalg.norm((after.cells - whole)[new]) < 0.5 * np.linalg.norm((whole - before)[new])


def test_what_passes_leaves_no_trace(pictures, sparse):
    canvas = canvas_for(sparse)
    before = canvas.paint(pictures[0]).cells
    canvas.paint(pictures[1], patch_blocks())
    np.testing.assert_array_equal(canvas.paint(pictures[0], patch_blocks()).cells, before)


@given(st.integers(0, 15), st.integers(0, 23), st.sampled_from(list(STRIDES)))
def test_a_change_reaches_the_positions_within_its_margin(row, column, stride):
    changed = np.zeros((16, 24), bool)
    changed[row, column] = True
    pixels, margin = np.zeros((64, 96), bool), STRIDES[stride]
    pixels[
        max(0, 4 * row - margin) : 4 * row + 4 + margin, max(0, 4 * column - margin) : 4 * column + 4 + margin
    ] = 1
    expected = pixels.reshape(64 // stride, stride, -1, stride).any(axis=(1, 3))
    np.testing.assert_array_equal(reached(changed, stride), expected)


@given(st.integers(0, 999), st.floats(1, 3))
def test_hints_change_no_distance(seed, beyond):
    random, rows, queries = np.random.default_rng(seed), cloud(seed, 3000), cloud(seed + 1, 80)
    index, hints, hidden = index_of(rows), Hints(), None
    for step in range(6):
        changed = random.random(80) < 0.2
        queries[changed] = cloud(seed + 2 + step, 80)[changed]
        hidden = random.random(3000) < 0.5 if random.random() < 0.4 else hidden
        places = np.flatnonzero(random.random(80) < 0.8)
        with hints.guesses(places, queries[places], hidden) as guesses:
            found = index.outliers(queries[places], beyond, hidden, guesses)
        expected = cdist(queries[places], rows if hidden is None else rows[~hidden]).min(axis=1)
        matter = (expected > beyond + 1e-3) | (expected == expected.max()) | (found > 0)
        np.testing.assert_allclose(found[matter], expected[matter], atol=1e-3)


def test_a_search_that_ends_after_a_later_one_began_vouches_for_nothing():
    index, hints, places = index_of(cloud(0, 500)), Hints(), np.arange(9)
    earlier, later = cloud(1, 9), cloud(2, 9)
    with hints.guesses(places, earlier, None) as guesses:
        with hints.guesses(places, later, None):
            pass
        index.outliers(earlier, 0, None, guesses)
    with hints.guesses(places, later, None) as guesses:
        np.testing.assert_array_equal(index.outliers(later, 0, None, guesses), index.distances(later))


def test_patches_that_are_as_they_were_are_not_searched_again(monkeypatch):
    index, hints, queries = index_of(cloud(0, 3000)), Hints(), cloud(1, 80)

    def ask():
        with hints.guesses(np.arange(80), queries, None) as guesses:
            return index.outliers(queries, 1.5, None, guesses)

    first = ask()
    monkeypatch.setattr(search, "nearest_rows", None)
    np.testing.assert_array_equal(ask(), first)


def test_turns_keep_their_order_and_pass_on_after_a_failure():
    turns, order, second_started = Turns(), [], threading.Event()

    def work(job):
        number, turn = job
        with turn:
            second_started.wait() if number == 0 else second_started.set()
            if number == 2:
                raise ValueError
            turn.wait()
            order.append(number)

    pool = Pool(3)
    futures = [pool.submit(work, (number, turns.next())) for number in range(6)]
    assert [future.exception() is not None for future in futures] == [False, False, True, False, False, False]
    assert order == [0, 1, 3, 4, 5]


@pytest.mark.slow
def test_the_sample_of_a_long_fit_stays_within_its_bytes(quick, monkeypatch):
    sizes, add = [], holdout.Holdout.add

    def noting(self, run):
        add(self, run)
        sizes.append((run.size, sum(each.size for each in self.runs)))

    monkeypatch.setattr(holdout, "RUN_S", 1)
    monkeypatch.setattr(holdout, "BUDGET_S", 9)
    monkeypatch.setattr(holdout, "BUDGET_BYTES", 200_000)
    monkeypatch.setattr(holdout.Holdout, "add", noting)
    vpc.fit(quick / "normal.mp4", **QUICK)
    runs, totals = np.transpose(sizes)
    assert 200_000 <= totals.max() < 200_000 + runs.max()
