"""Extractors turn clips into named sets of patches. This is the only place that knows which ones exist."""

from collections.abc import Sequence

import numpy as np

from ..errors import UsageError
from ..networks.encoder import Encoder
from ..networks.graph import require_exporter
from ..settings import ObjectSettings, Settings
from ..video.mask import Mask
from ..video.source import Video
from . import dense, objects
from .boxes import BoxFiles
from .patches import Extractor


def new_extractor(settings: Settings, mask: Mask, box_files: BoxFiles, videos: Sequence[Video]) -> Extractor:
    """An extractor whose shared parts are fixed from a small sample of `videos`."""
    require_exporter(settings.encoder, published_input=isinstance(settings, ObjectSettings))
    extractor = _blank(settings, mask, box_files)
    extractor.prepare(videos)
    return extractor


def restore_extractor(
    settings: Settings, mask: Mask, box_files: BoxFiles, encoder: Encoder, learned: dict[str, np.ndarray]
) -> Extractor:
    extractor = _blank(settings, mask, box_files)
    extractor.encoder, extractor.learned = encoder, learned
    return extractor


def _blank(settings: Settings, mask: Mask, box_files: BoxFiles) -> objects.ObjectExtractor | dense.DenseExtractor:
    if isinstance(settings, ObjectSettings):
        return objects.ObjectExtractor(settings, mask, box_files)
    if box_files != BoxFiles():
        raise UsageError("Only the paper presets use boxes: this model has no detector.")
    return dense.DenseExtractor(settings, mask)
