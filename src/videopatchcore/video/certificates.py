"""Cameras' certificates. One that no authority vouches for is trusted on first use, and has to stay the same."""

import logging
import re
import socket
import ssl
import time
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..errors import InputError
from ..storage import data_folder, write_text, writing

log = logging.getLogger("videopatchcore")

TIMEOUT_S = 10.0


class _Known(BaseModel):
    certificate: str | None  # in PEM; None if an authority vouched for it
    name: str | None = None  # that it is made out to
    valid_until: float = 0


def tls_options(host: str, port: int) -> dict[str, str]:
    """For FFmpeg, which checks again on the connection that carries the password. It can raise an `OSError`."""
    record = data_folder() / "certificates" / (re.sub(r"[^\w.-]", "_", host) + f"_{port}.json")
    authorities, known = ssl.create_default_context(), _read(record)
    try:
        _handshake(host, port, authorities)
    except ssl.SSLError:
        pass
    else:
        _write(record, _Known(certificate=None).model_dump_json())
        return _checked_by(record, "".join(map(ssl.DER_cert_to_PEM_cert, authorities.get_ca_certs(True))))

    certificate, _ = _handshake(host, port, _lenient_context())
    if known is None:
        known = _first_seen(host, port, certificate)
        _write(record, known.model_dump_json())
        log.warning(
            "No authority vouches for the certificate of %s:%d. From now on, only that one is trusted.", host, port
        )
    if certificate != known.certificate:
        raise InputError(
            f"The certificate of {host}:{port} has changed, and no authority vouches for the new one. "
            f"If you know why, delete {record}."
        )
    if known.name and time.time() < known.valid_until:
        return _checked_by(record, certificate) | {"verifyhost": known.name}
    # FFmpeg takes none that has expired or names no host, so the check just made has to do.
    return {"tls_verify": "0"}


def _lenient_context() -> ssl.SSLContext:
    """Old cameras have short keys."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context


def _first_seen(host: str, port: int, certificate: str) -> _Known:
    """Python reads a certificate's fields only once it has verified it, so it is verified against itself."""
    context = _lenient_context()
    context.verify_mode, context.verify_flags = ssl.CERT_REQUIRED, ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=certificate)
    try:
        _, fields = _handshake(host, port, context)
    except ssl.SSLCertVerificationError:
        return _Known(certificate=certificate)
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
    name = names[0].replace("*", "any") if names and re.fullmatch(r"[\w*.:-]+", names[0], re.ASCII) else None
    return _Known(certificate=certificate, name=name, valid_until=ssl.cert_time_to_seconds(fields["notAfter"]))


def _handshake(host: str, port: int, context: ssl.SSLContext) -> tuple[str, dict]:
    with (
        socket.create_connection((host, port), TIMEOUT_S) as plain,
        context.wrap_socket(plain, server_hostname=host) as secure,
    ):
        return ssl.DER_cert_to_PEM_cert(secure.getpeercert(True) or b""), secure.getpeercert() or {}


def _checked_by(record: Path, certificates: str) -> dict[str, str]:
    _write(file := record.with_suffix(".pem"), certificates)
    return {"tls_verify": "1", "ca_file": str(file)}


def _read(record: Path) -> _Known | None:
    try:
        return _Known.model_validate_json(record.read_bytes()) if record.exists() else None
    except ValidationError:
        raise InputError(f"{record} is damaged. To trust the camera's certificate anew, delete it.") from None


def _write(path: Path, text: str) -> None:
    with writing(path, " Set VPC_CACHE to a folder that can be written."):
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_text(path, text)
