"""Opening a stream or a local camera, and saying why that failed without giving its password away."""

import re
import sys
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

import av
from av.container import InputContainer

from ..errors import InputError
from .certificates import tls_options
from .credentials import Address, is_url

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443, "rtmp": 1935, "rtmps": 443}
OPEN_TIMEOUT_S = 10.0
READ_TIMEOUT_S = 5.0

# FFmpeg would read these as files, which fails if the camera states no length.
_STILLS = {"jpg": "jpeg_pipe", "jpeg": "jpeg_pipe", "png": "png_pipe"}
# For each system: FFmpeg's device, and its name for the camera with a given number or name.
_DEVICES = {"darwin": ("avfoundation", "{}"), "win32": ("dshow", "video={}"), "linux": ("v4l2", "/dev/video{}")}
# FFmpeg would ask a Mac's camera for 29.97 frames a second, and it takes only a rate that it has.
_MAC_RATES = ("30", "25", "24", "15", "60")


def connect(address: Address) -> InputContainer:
    try:
        return _open_url(address.url) if is_url(address.url) else _open_device(address.url)
    except (av.FFmpegError, OSError, ValueError) as error:
        reason = _reason(error, address.url)
    # Raised out here, because the original error quotes the password and must not be chained.
    raise InputError(f"Cannot open {address.shown}: {reason}.")


def _open_url(url: str) -> InputContainer:
    # UDP loses packets, and FFmpeg would look at five seconds of footage before giving any.
    options = {"rtsp_transport": "tcp", "analyzeduration": "1000000", "tls_verify": "0"}
    if (parts := _parts(url)).scheme.endswith("s"):
        options |= tls_options(parts.hostname or "", parts.port or PORTS[parts.scheme])
    kind = _STILLS.get(parts.path.rpartition(".")[2].lower()) if parts.scheme.startswith("http") else None
    return av.open(url, format=kind, options=options, timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S))


def _open_device(name: str) -> InputContainer:
    device, pattern = _DEVICES.get(sys.platform, _DEVICES["linux"])
    target = name if name.startswith("/dev/") else pattern.format(name.removeprefix("camera:"))

    def attempt(options: dict[str, str]) -> InputContainer:
        options |= {"analyzeduration": "1000000"}
        return av.open(target, format=device, options=options, timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S))

    for rate in _MAC_RATES if sys.platform == "darwin" else ():
        with suppress(av.FFmpegError):
            return attempt({"framerate": rate})
    return attempt({})


def _parts(url: str) -> SplitResult:
    """Without the user's name and password, in which brackets would pass for an address."""
    return urlsplit(re.sub(r"://[^/?#]*@", "://", url, count=1))


def _reason(error: Exception, url: str) -> str:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "the user name or password was refused"
    if isinstance(error, av.ExitError | TimeoutError):
        return "it does not answer"
    return getattr(error, "strerror", None) or (
        "it is no valid URL" if is_url(url) else "this system has no such input"
    )
