"""The benchmarks' own label files. Each reader gives labels by video name."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from ..errors import InputError
from ..video.inputs import natural_order
from ..video.source import Video
from .labels import Labels
from .lengths import LengthError
from .matching import Matcher


def read_ucsd(path: Path, videos: Sequence[Video], counts: Sequence[int]) -> dict[str, Labels]:
    """A MATLAB script with a line for each clip, and for some clips a folder of masks."""
    lines = re.findall(r"^[^%\n]*gt_frame\s*=\s*\[(.*?)\]", path.read_text("latin-1"), re.MULTILINE)
    ranges = [[(int(a) - 1, int(b) - 1) for a, b in re.findall(r"(\d+)\s*:\s*(\d+)", line)] for line in lines]
    labels = _in_order(path, videos, [Labels(str(path), frames=clip) for clip in ranges])
    for video, count in zip(videos, counts, strict=True):
        folder = Path(video.name).with_name(f"{Path(video.name).stem}_gt")
        if masks := sorted(folder.glob("[!.]*.bmp"), key=lambda file: natural_order(file.name)):
            if len(masks) != count:
                raise LengthError(f"{video.name} has {count} frames, but {folder} has {len(masks)} masks.")
            labels[video.name] = replace(labels[video.name], masks=partial(_picture_masks, masks))
    return labels


def read_intervals(path: Path, videos: Sequence[Video]) -> dict[str, Labels]:
    """`gt`: for each video, first and last frames counted from 1."""
    with _reading(path):
        cells = [cell.astype(int).reshape(2, -1).T - 1 for cell in loadmat(path)["gt"].ravel()]
    return _in_order(path, videos, [Labels(str(path), frames=[(a, b) for a, b in cell]) for cell in cells])


def read_end_to_end(path: Path, videos: Sequence[Video], counts: Sequence[int]) -> dict[str, Labels]:
    flags = _flags(path)
    if sum(counts) != len(flags):
        raise LengthError(
            f"The {len(videos)} test videos have {sum(counts)} frames, but {path} labels {len(flags)}."
        )
    parts = np.split(flags, np.cumsum(counts)[:-1])
    return {video.name: Labels(str(path), part) for video, part in zip(videos, parts, strict=True)}


def read_avenue_masks(files: Sequence[Path], videos: Sequence[Video]) -> dict[str, Labels]:
    def volume(path: Path) -> np.ndarray:
        with _reading(path):
            return loadmat(path)["volLabel"].ravel()

    def read(path: Path) -> Labels:
        flags = np.array([mask.any() for mask in volume(path)])
        return Labels(str(path), flags, masks=partial(volume, path))

    return _by_name(files, videos, read)


def read_frame_arrays(files: Sequence[Path], videos: Sequence[Video]) -> dict[str, Labels]:
    def read(path: Path) -> Labels:
        pixels = path.parent.with_name("test_pixel_mask") / path.name
        return Labels(str(path), _flags(path), masks=partial(_array_masks, pixels) if pixels.exists() else None)

    return _by_name(files, videos, read)


def with_masks(path: Path, videos: Sequence[Video], labels: dict[str, Labels]) -> dict[str, Labels]:
    """Add masks.npz: for some or all videos, an array of frames x height x width."""

    matcher, labels = Matcher(videos), dict(labels)
    with _reading(path), np.load(path) as arrays:
        for name in arrays:
            video = matcher.find(name, str(path))
            labels[video.name] = replace(labels[video.name], masks=partial(_array_masks, path, name))
    return labels


def _by_name(files: Sequence[Path], videos: Sequence[Video], read: Callable[[Path], Labels]) -> dict[str, Labels]:
    matcher = Matcher(videos)
    owners = {matcher.find(file.stem.removesuffix("_label"), str(file)).name: file for file in files}
    for video in videos:
        if video.name not in owners:
            raise InputError(f"{video.name} has no labels: {len(videos)} test videos, {len(owners)} label files.")
    return {name: read(file) for name, file in owners.items()}


def _in_order(path: Path, videos: Sequence[Video], labels: list[Labels]) -> dict[str, Labels]:
    """These formats have no names, but the videos are numbered from 1."""
    numbers = [int(re.sub(r"\D", "", Path(video.name).stem) or 0) for video in videos]
    expected = range(1, len(labels) + 1)
    if sorted(numbers) != list(expected):
        missing = [f"number {number} is missing" for number in expected if number not in numbers]
        extra = [f"{video.name} has none" for video, n in zip(videos, numbers, strict=True) if n not in expected]
        detail = [*missing, *extra, "two have the same number"][0]
        raise InputError(f"{path} has labels for {len(labels)} videos, and there are {len(videos)}: {detail}.")
    return {video.name: labels[number - 1] for video, number in zip(videos, numbers, strict=True)}


def _flags(path: Path) -> np.ndarray:
    with _reading(path):
        flags = np.load(path)
        if flags.size != max(flags.shape) or not np.isin(flags, (0, 1)).all():
            raise ValueError("it must hold one 0 or 1 for each frame")
    return flags.ravel().astype(bool)


def _picture_masks(files: Sequence[Path]) -> list[np.ndarray]:
    with _reading(files[0].parent):
        return [cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_GRAYSCALE) > 0 for file in files]


def _array_masks(path: Path, name: str | None = None) -> np.ndarray:
    with _reading(path):
        masks = np.load(path, mmap_mode="r") if name is None else np.load(path)[name]
        if masks.ndim != 3:
            raise ValueError("masks must be frames x height x width")
    return masks


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # SciPy, NumPy and zlib each have their own
        raise InputError(f"{path} is not a label file of the expected kind ({error}).") from error
