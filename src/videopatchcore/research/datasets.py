"""Recognising a data set from its layout."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..video.inputs import DEFAULT_FPS, find_videos
from ..video.source import Video
from . import formats
from .labels import Labels
from .lengths import Length, LengthError, decoded_length, stored_length
from .spreadsheet import read_spreadsheet

# Frame folders do not state their rate. UCSD's is an estimate from walking speed.
FPS = {"UCSD": 30.0, "ShanghaiTech": 24.0}


@dataclass(frozen=True)
class Dataset:
    kind: str
    label_set: str
    train: list[Video]
    test: list[Video]
    labels: dict[str, Labels]

    def cameras(self) -> list[tuple[list[Video], list[Video]]]:
        """Training and test videos for each camera that has test videos."""
        if self.kind != "ShanghaiTech":
            return [(self.train, self.test)]
        groups: dict[str, tuple[list[Video], list[Video]]] = defaultdict(lambda: ([], []))
        for side, videos in enumerate((self.train, self.test)):
            for video in videos:
                groups[Path(video.name).name[:2]][side].append(video)
        for camera, (train, test) in groups.items():
            if not train:
                raise InputError(f"Scene {camera} has {len(test)} test videos and no training videos.")
        return [pair for pair in groups.values() if pair[1]]


def open_dataset(
    root: Path, labels: Path | None = None, fps: float | None = None, *, train: bool = True
) -> Dataset:
    """`labels` names the file or folder to use, where there is a choice or they lie elsewhere."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    folders = [_split(root, "train", ("videos", "frames"))] if train else []
    folders.append(_split(root, "test", ("frames", "videos")))
    form, files = _label_files(labels or root)
    kind = _kind(form, files, root)
    *training, tests = (_videos(folder, fps, FPS.get(kind, DEFAULT_FPS)) for folder in folders)
    try:
        found = _read_labels(form, files, root, tests, stored_length)
    except LengthError:
        found = _read_labels(form, files, root, tests, decoded_length)

    label_set = files[0].name if len(files) == 1 and form != "masks" else f"{len(files)} files like {files[0].name}"
    if kind == "CUHK Avenue":
        label_set += (
            " (the official masks)" if form == "masks" else " (the re-packaged set, not the official masks)"
        )
    return Dataset(kind, label_set, training[0] if train else [], tests, found)


def _read_labels(
    form: str, files: list[Path], root: Path, tests: list[Video], length_of: Callable[[Video], Length]
) -> dict[str, Labels]:
    lengths = {video.name: length_of(video) for video in tests}
    counts = [lengths[video.name].frames for video in tests]
    match form:
        case "csv":
            found = read_spreadsheet(files[0], tests)
            if (root / "masks.npz").exists():
                found = formats.with_masks(root / "masks.npz", tests, found)
        case "masks":
            found = formats.read_avenue_masks(files, tests)
        case "arrays":
            found = formats.read_frame_arrays(files, tests)
        case "intervals":
            found = formats.read_intervals(files[0], tests)
        case "script":
            found = formats.read_ucsd(files[0], tests, counts)
        case _:
            found = formats.read_end_to_end(files[0], tests, counts)
    for video in tests:
        found[video.name].check(video.name, *lengths[video.name])
    return found


def _split(root: Path, word: str, inner: tuple[str, str]) -> Path:
    folders = {path.name.lower(): path for path in root.iterdir() if path.is_dir()}
    for name in (word, f"{word}ing", f"{word}ing_videos"):
        if name in folders:
            # Some copies have both the videos and their frames, which must not count twice.
            return next((folders[name] / part for part in inner if (folders[name] / part).is_dir()), folders[name])
    inside = [str(path) for path in folders.values() if any(path.glob("[Tt]rain*"))]
    hint = f" Did you mean {' or '.join(sorted(inside))}?" if inside else ""
    raise InputError(f"{root} has no folder {word}, {word}ing or {word}ing_videos.{hint}")


def _videos(folder: Path, fps: float | None, default_fps: float) -> list[Video]:
    videos, failed = find_videos(folder, fps, default_fps)
    if failed:
        raise InputError(" ".join(failed.values()))
    return [video for video in videos if not video.name.endswith("_gt")]


def _label_files(place: Path) -> tuple[str, list[Path]]:
    """The first form that is present, official ones before re-packaged ones."""
    if not place.exists():
        raise InputError(f"There are no labels at {place}.")
    files = [place] if place.is_file() else []
    for folder, below, names in os.walk(place):
        below[:] = sorted(name for name in below if not re.match(r"\.|train|test_pixel_mask|.*_vol$", name.lower()))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
    forms = {
        "csv": r".*\.(csv|tsv|txt)" if place.is_file() else r"labels\.csv",
        "masks": r"\d+_label\.mat",
        "script": r"ucsd.*\.m",
        "intervals": r".*\.mat",
        "joined": r"frame_labels.*\.npy",
        "arrays": r".*\.npy",
    }
    for form, pattern in forms.items():
        if found := [file for file in files if re.fullmatch(pattern, file.name.lower())]:
            if len(found) > 1 and form not in ("masks", "arrays"):
                raise InputError(f"Both {found[0]} and {found[1]} could be the labels: choose one with --labels.")
            return form, found
    raise InputError(f"{place} holds no labels (labels.csv, .m, .mat or .npy): name them with --labels.")


def _kind(form: str, files: list[Path], root: Path) -> str:
    name = files[0].name.lower()
    if form == "masks" or "avenue" in name:
        return "CUHK Avenue"
    if form == "script" or re.search(r"ped[12]", name):
        return "UCSD"
    if "shanghai" in name or re.fullmatch(r"\d\d_\d{3,4}\.npy", name):
        return "ShanghaiTech"
    return "IITB Corridor" if form == "arrays" and name[:-4].isdigit() else root.resolve().name
