import numpy as np
import pytest
import torch

from reference import plain
from videopatchcore.backends.coreset import greedy_coreset
from videopatchcore.signals.published import partitions
from videopatchcore.signals.published.objects import square_boxes

from .conftest import BACKEND

LIBRARIES = pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy], ids=["numpy", "torch"])


def channels_last(maps):
    return np.ascontiguousarray(np.moveaxis(np.asarray(maps, np.float32), -3, -1))


def close(ours, theirs):
    theirs = np.asarray(theirs)
    np.testing.assert_allclose(np.asarray(ours).reshape(theirs.shape), theirs, atol=1e-4, rtol=0)


@pytest.fixture
def vectors(shared):
    return np.load(shared / "method-vectors.npz")


@LIBRARIES
def test_local_patches_match_the_authors(vectors, convert):
    layers = [convert(channels_last(np.concatenate(vectors[f"object_layer{n}"]))) for n in (2, 3)]
    features = partitions.local_features(*layers, partitions.split_pooling(48, 8)).reshape(2, 4, 28, 28, 8)
    memorized, queried = partitions.temporal_patches(features)
    close(partitions.spatial_patches(features), vectors["spatial_patches"])
    close(memorized, vectors["temporal_patches_memorize"])
    close(queried, vectors["temporal_patches_infer"])


@LIBRARIES
@pytest.mark.parametrize("frames", [4, 10])
def test_highlevel_patches_match_the_authors(vectors, convert, frames):
    layers = [convert(channels_last(vectors[f"frame_layer{n}"][:frames])) for n in (2, 3)]
    ours = partitions.highlevel_patches(partitions.global_features(*layers))
    close(ours, vectors[f"highlevel_patches_d{frames}"])


def test_coreset_and_distance_match_the_authors(vectors):
    points = vectors["coreset_points"].astype(np.float32)
    chosen = greedy_coreset(points, 100, BACKEND.pool)
    assert chosen.tolist() == vectors["coreset_indices"].tolist()
    rows = BACKEND.rows(points[chosen])
    close(rows.outliers(vectors["query_patches"].astype(np.float32), None, np.inf).max(), vectors["query_distance"])


@LIBRARIES
@pytest.mark.parametrize("frames", [3, 4, 7])
def test_pooling_matches_the_oracle(convert, frames):
    torch.manual_seed(frames)
    layer2, layer3 = torch.rand(frames, 16, 28, 28), torch.rand(frames, 32, 14, 14)
    ours = convert(channels_last(layer2)), convert(channels_last(layer3))
    features, expected = (
        partitions.local_features(*ours, partitions.split_pooling(48, 8))[None],
        plain.local_feature(layer2, layer3, 8),
    )
    close(partitions.spatial_patches(features), plain.spatial_patches(expected))
    for patches, memorize in zip(partitions.temporal_patches(features), (True, False), strict=True):
        close(patches, plain.temporal_patches(expected, memorize))
    close(partitions.highlevel_patches(partitions.global_features(*ours)), plain.highlevel_patches(layer2, layer3))


def test_boxes_grow_become_square_and_stay_in_the_frame():
    boxes = np.array([[100, 100, 120, 150], [0, 0, 10, 30], [300.5, 200.5, 359, 239]])
    assert square_boxes(boxes, 0.2, (360, 240)).tolist() == [
        [75, 90, 145, 160],
        [0, 0, 26, 36],
        [288, 178, 360, 240],
    ]
