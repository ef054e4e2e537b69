"""Finding an encoder's weights, on the hub or on disk."""

import errno
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError, VpcError
from ..extras import require_extra

# The revisions that the documented figures were measured with.
PINNED = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/resnet50_clip.openai": "ec3d92cf63a5f9d591f0d611b736895966c73076",
}
LONGEST_WAIT_S = 86_400


@dataclass(frozen=True)
class Weights:
    architecture: str  # a timm model's name, or OWNER/NAME for one of transformers
    file: Path
    sha256: str
    revision: str | None  # None for local weights

    @property
    def is_timm(self) -> bool:
        return "/" not in self.architecture


def find_weights(encoder: str, revision: str | None = None) -> Weights:
    """`encoder` is a name for timm or transformers, a weights file, or a folder as the hub lays it out."""
    if Path(encoder).exists():
        architecture, file = _local(Path(encoder))
        revision = None
    elif Path(encoder).suffix in (".safetensors", ".bin", ".pt", ".pth") or Path(encoder).is_absolute():
        raise VpcError(f"The encoder's weights are not at {encoder}.")
    else:
        architecture = _tagged(encoder.removeprefix("timm/"))
        repository = architecture if "/" in architecture else f"timm/{architecture}"
        file = hub_file(repository, "model.safetensors", revision)
        revision = file.parent.name
        for name in ("config.json", "preprocessor_config.json") if "/" in architecture else ():
            hub_file(repository, name, revision)
    with file.open("rb") as stream:
        return Weights(architecture, file, hashlib.file_digest(stream, "sha256").hexdigest(), revision)


def architecture_of(encoder: str) -> str:
    """Without a download."""
    return _local(Path(encoder))[0] if Path(encoder).exists() else _tagged(encoder.removeprefix("timm/"))


def hub_file(repository: str, name: str, revision: str | None = None) -> Path:
    """The cached copy if there is one, so that the network is used only once."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    # Behind a mirror, this is often set to decades, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_S)
    revision = revision or PINNED.get(repository)
    try:
        cached = try_to_load_from_cache(repository, name, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the system's
        if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.ENOTDIR):
            raise VpcError(
                f"Cannot write to {constants.HF_HUB_CACHE}: {error.strerror}. Set HF_HOME to another folder."
            ) from error
        raise VpcError(
            f"Cannot download {name} of {repository} from huggingface.co ({type(error).__name__}): check the "
            "name and the connection, or give the path of a local copy in its place."
        ) from error


def _tagged(name: str) -> str:
    if "." in name or "/" in name:
        return name
    require_extra("encoders", f"The encoder {name}")
    import timm

    config = timm.models.get_pretrained_cfg(name)
    if config is None or not config.tag:
        raise UsageError(f"The encoder {name!r} is neither a pretrained timm model nor a path.")
    return f"{config.architecture}.{config.tag}"


def _local(path: Path) -> tuple[str, Path]:
    file = path / "model.safetensors" if path.is_dir() else path
    if not file.is_file():
        raise VpcError(f"The encoder folder {path} has no model.safetensors.")
    if file.stem not in ("model", "pytorch_model"):
        return file.stem, file
    try:
        config = json.loads(file.with_name("config.json").read_bytes())
        if "model_type" in config:
            return f"transformers/{config['model_type']}", file
        tag = config["pretrained_cfg"].get("tag")
        return config["architecture"] + (f".{tag}" if tag else ""), file
    except (OSError, ValueError, KeyError) as error:
        raise VpcError(
            f"Cannot tell which network {file} holds: put timm's config.json beside it, "
            "or name it after its timm model, such as resnet101_clip.openai.safetensors."
        ) from error
