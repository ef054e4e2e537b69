import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from videopatchcore.backends import coreset
from videopatchcore.backends.coreset import covering_prefix
from videopatchcore.memory import builder
from videopatchcore.memory.bank import Bank, Capacity
from videopatchcore.memory.index import Index

from .conftest import BACKEND

SEEDS = st.integers(0, 2**32 - 1)


def cloud(seed, count, width=8):
    return np.random.default_rng(seed).normal(size=(count, width)).astype(np.float32)


def cdist(first, second):
    first, second = first.astype(float), second.astype(float)
    return np.sqrt(np.maximum((first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T, 0))


def greedy_coreset(points, count):
    return coreset.greedy_coreset(points, count, BACKEND.pool)


def plain_coreset(points, count):
    chosen, distances = [0], np.inf
    while len(chosen) < count:
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(distances.argmax()))
    return chosen


def index_of(vectors):
    return Index(bank_of(vectors), BACKEND, on_host=True)


def bank_of(vectors, source=1):
    return Bank.of(vectors, np.zeros((len(vectors), 4), np.float32), source, 0)


@given(SEEDS, st.integers(1, 5000), st.floats(0, 0.2))
def test_coreset_chooses_what_the_plain_loop_does(seed, count, ratio):
    points = cloud(seed, count)
    size = max(1, int(ratio * count))
    ours, theirs = greedy_coreset(points, size), plain_coreset(points, size)
    assert ours[0] == 0
    assert sorted(ours) == sorted(theirs)


@pytest.mark.parametrize("distinct", [1, 3, 700])
def test_coreset_of_duplicates_never_repeats_a_row(distinct):
    points = np.tile(cloud(0, distinct), (3000 // distinct, 1))
    chosen = greedy_coreset(points, 1000)
    assert len(set(chosen)) == 1000
    assert len(np.unique(points[chosen], axis=0)) == distinct


@given(SEEDS, st.integers(1, 200), st.integers(1, 6000), st.floats(0, 0.9))
def test_the_farthest_patch_is_exact(seed, queries, rows, hidden_share):
    queries, rows = cloud(seed, queries), cloud(seed + 1, rows)
    hidden = np.arange(len(rows)) < hidden_share * (len(rows) - 1)
    expected = cdist(queries, rows[~hidden]).min(axis=1)
    found = index_of(rows).outliers(queries, np.inf, hidden)
    winner, distance = found.argmax(), found.max()
    assert distance == pytest.approx(expected.max(), abs=1e-4)
    assert expected[winner] == pytest.approx(expected.max(), abs=1e-4)
    np.testing.assert_allclose(index_of(rows).distances(queries), cdist(queries, rows).min(axis=1), atol=1e-4)


@given(st.integers(0, 99), st.floats(0, 1))
def test_every_patch_beyond_a_distance_is_exact(seed, share):
    queries, rows = cloud(seed, 60), cloud(seed + 1, 1500)
    expected = cdist(queries, rows).min(axis=1)
    beyond = np.quantile(expected, share)
    found = index_of(rows).outliers(queries, beyond)
    matter = (expected > beyond + 1e-3) | (found > 0)
    np.testing.assert_allclose(found[matter], expected[matter], atol=1e-3)


def test_the_farthest_patch_is_found_when_rounding_makes_distances_tie():
    # As the paper's spatial patches: far from the origin, and close to one another.
    rows = 5 + 0.03 * cloud(0, 6000, 64)
    index = index_of(rows)
    for seed in range(1, 40):
        queries = 5 + 0.03 * cloud(seed, 500, 64)
        assert index.farthest(queries) == pytest.approx(cdist(queries, rows).min(axis=1).max(), abs=3e-3)


def test_no_patches_score_zero_and_an_empty_memory_finds_everything_new():
    assert index_of(cloud(0, 5)).farthest(cloud(0, 0)) == 0
    assert index_of(cloud(0, 0, 2)).farthest(np.float32([[0, 1], [3, 4]])) == 5


@given(SEEDS, st.floats(0.5, 6))
def test_the_covering_prefix_is_the_shortest_that_covers(seed, radius):
    points = cloud(seed, 300)
    ordered = points[greedy_coreset(points, 300)]
    size = covering_prefix(ordered, radius)
    assert cdist(points, ordered[:size]).min(axis=1).max() <= radius + 1e-4
    assert size == 1 or cdist(points, ordered[: size - 1]).min(axis=1).max() > radius - 1e-4


@pytest.mark.parametrize(
    ("capacity", "rows"),
    [(Capacity(ratio=0.1), 10 + 1), (Capacity(ratio=0.1, over_all=True), 11), (Capacity(7), 7)],
)
def test_capacities(capacity, rows):
    merged = builder.BankBuilder(capacity, BACKEND)
    for source, count in enumerate([109, 5]):
        video = builder.BankBuilder(capacity, BACKEND)
        video.add(bank_of(cloud(source, count), source))
        merged.merge(video.part())
    assert len(merged.bank()) == rows


def test_a_budget_keeps_what_is_rare(monkeypatch):
    monkeypatch.setattr(builder, "PENDING_BYTES", 20_000)
    stream = builder.BankBuilder(Capacity(rows=50), BACKEND)
    for step in range(100):
        stream.add(bank_of(cloud(step, 100) + 30 * (step == 7), step))
    bank = stream.bank()
    assert len(bank) == 50
    assert 7 in bank.sources
