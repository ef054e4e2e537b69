"""Cameras as they really are: sparse key frames, single pictures, odd passwords and their own certificates."""

import contextlib
import hashlib
import itertools
import signal
import ssl
import subprocess
import sys
import time
from urllib.parse import parse_qs, urlsplit

import av
import cv2
import pytest

import videopatchcore as vpc
from videopatchcore.cli.options import with_wildcards_expanded
from videopatchcore.demo import scene
from videopatchcore.video import certificates, connection
from videopatchcore.video.credentials import Address
from videopatchcore.video.stream import Stream

from .conftest import QUICK_OPTIONS, encode, require, run
from .peers import PASSWORD, Quiet, RtspServer, eventually, free_port, web_server
from .staging import FPS, staged


def first_frames(url, count=1, **options):
    with contextlib.closing(Stream(url, 25).frames(**options)) as frames:
        return list(itertools.islice(frames, count))


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("footage") / "a.ts", scene.render(2, seed=5)).read_bytes()


def camera_of(content, requests):
    class Camera(Quiet):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content)

    return Camera


@pytest.mark.slow
def test_a_distant_key_frame_is_waited_for_and_that_is_said(server, tmp_path):
    options = {"preset": "veryfast", "g": str(14 * FPS), "bf": "0", "sc_threshold": "0"}
    server.publish(encode(tmp_path / "smart.mp4", staged(20), fps=FPS, options=options))
    time.sleep(1.5)
    reasons = []
    assert len(first_frames(server.url(), 5, on_wait=reasons.append)) == 5
    assert len(reasons) == 1 and "Waiting for a key frame" in reasons[0]


def test_a_url_that_gives_one_picture_is_polled():
    picture, requests = cv2.imencode(".jpg", next(scene.render(1, seed=5)))[1].tobytes(), []
    with web_server(camera_of(picture, requests)) as host:
        for path in ("snapshot.jpg", "cgi-bin/snapshot.cgi?channel=1"):
            frames = first_frames(f"http://{host}/{path}", 4)
            assert [frame.index for frame in frames] == [0, 1, 2, 3] and frames[-1].time_s >= 0.74
    assert len(requests) >= 8


def test_a_password_in_a_query_arrives_whole(footage, monkeypatch):
    monkeypatch.setenv("PASSWORD", "a#b&c+d")
    with web_server(camera_of(footage, requests := [])) as host:
        first_frames(f"http://{host}/video?user=me&pwd=${{PASSWORD}}&channel=1")
    assert parse_qs(urlsplit(requests[0]).query) == {"user": ["me"], "pwd": ["a#b&c+d"], "channel": ["1"]}
    monkeypatch.setenv("REST", "hooks/a/b?c=d")
    assert Address.of("https://example.org/${REST}").url == "https://example.org/hooks/a/b?c=d"


@pytest.mark.parametrize("algorithm", ["SHA-256", "MD5"])
def test_a_password_is_given_as_the_digest_that_the_camera_asks_for(algorithm, footage):
    def digest(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    answer = digest(digest("me", "cam", "right"), "1", digest("GET", "/video"))

    class Camera(camera_of(footage, [])):
        def do_GET(self):
            if f'response="{answer}"' in self.headers.get("Authorization", ""):
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", f'Digest realm="cam", nonce="1", algorithm={algorithm}')
            self.end_headers()

    with web_server(Camera) as host:
        assert first_frames(f"http://me:right@{host}/video")
        with pytest.raises(vpc.InputError, match="was refused"):
            first_frames(f"http://me:wrong@{host}/video")


@pytest.mark.slow
def test_rtmp(calm, tmp_path):
    require("mediamtx", "ffmpeg")
    port = free_port()
    with RtspServer(tmp_path, rtmp=True, rtmpAddress=f"127.0.0.1:{port}") as server:
        server.publish(calm)
        time.sleep(1.5)
        frames = first_frames(f"rtmp://127.0.0.1:{port}/cam?user=viewer&pass={PASSWORD}", 26)
    assert frames[-1].size == scene.SIZE and frames[-1].time_s == pytest.approx(1, abs=0.1)


def test_a_macs_camera_is_asked_for_a_rate_that_it_has(monkeypatch):
    def camera(target, *, format, options, timeout):
        if options.get("framerate") != "25":
            raise av.error.OSError(5, "Input/output error")
        return target, format

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(av, "open", camera)
    assert connection.connect(Address.of("0")) == ("0", "avfoundation")


def test_wildcards_are_expanded_on_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("[1] b.mp4", "[1] a.mp4", "c.avi"):
        (tmp_path / name).touch()
    words = ["score", "[1] *.mp4", "*.mkv", "http://cam/?a=*"]
    assert with_wildcards_expanded(words) == words
    monkeypatch.setattr(sys, "platform", "win32")
    assert with_wildcards_expanded(words) == ["score", "[1] a.mp4", "[1] b.mp4", *words[2:]]


def certificate(folder, name, subject="/CN=camera", *more):
    require("openssl")
    files = folder / f"{name}.pem", folder / f"{name}.key"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", subject, *more]
    subprocess.run([*request, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


@pytest.mark.parametrize("subject", ["/CN=camera", "/O=Maker", "/CN=IP Camera"])
def test_a_cameras_own_certificate_is_trusted_on_first_use_and_no_other(footage, subject, tmp_path):
    context, requests = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(*certificate(tmp_path, "own", subject))
    with web_server(camera_of(footage, requests), context) as host:
        assert first_frames(f"https://{host}") and first_frames(f"https://{host}")
        context.load_cert_chain(*certificate(tmp_path, "other", subject))
        with pytest.raises(vpc.InputError, match="has changed") as error:
            first_frames(f"https://{host}")
        assert len(requests) == 2
        subprocess.run(["rm", str(error.value).rpartition("delete ")[2][:-1]], check=True)
        assert first_frames(f"https://{host}")


def test_a_certificate_that_an_authority_vouched_for_is_never_replaced_by_a_stranger(
    footage, tmp_path, monkeypatch
):
    files = certificate(tmp_path, "known", "/CN=camera", "-addext", "subjectAltName=IP:127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(files[0]))
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*files)
    with web_server(camera_of(footage, []), context) as host:
        assert first_frames(f"https://{host}")
        context.load_cert_chain(*certificate(tmp_path, "other"))
        with pytest.raises(vpc.InputError, match="has changed"):
            first_frames(f"https://{host}")


@pytest.mark.slow
def test_the_connection_that_carries_the_password_is_checked_too(calm, tmp_path, monkeypatch):
    require("mediamtx", "ffmpeg")
    (cert, key), port = certificate(tmp_path, "own"), free_port()
    tls = {"rtspEncryption": "optional", "rtspServerCert": str(cert), "rtspServerKey": str(key)}
    with RtspServer(tmp_path, rtspsAddress=f"127.0.0.1:{port}", **tls) as server:
        server.publish(calm)
        time.sleep(1.5)
        url = f"rtsps://viewer:{PASSWORD}@127.0.0.1:{port}/cam"
        assert first_frames(url)
        # As if the first look had been shown the known certificate, and the second is shown another.
        options = certificates.tls_options("127.0.0.1", port) | {"ca_file": str(certificate(tmp_path, "other")[0])}
        monkeypatch.setattr(connection, "tls_options", lambda *_: options)
        with pytest.raises(vpc.InputError, match="Cannot open"):
            first_frames(url)


@pytest.mark.slow
def test_a_fit_goes_on_after_a_dropped_connection_and_after_an_interruption(server, calm, tmp_path, monkeypatch):
    monkeypatch.setenv("VPC_CACHE", str(tmp_path / "cache"))
    arguments = ["fit", server.url(), "--duration", "12", "-o", tmp_path / "m.vpc", *QUICK_OPTIONS]
    server.publish(calm)
    time.sleep(1)

    def is_recording():
        runs = (folder for folder in (tmp_path / "cache/runs").glob("*") if len(folder.name) == 32)
        return any(any(folder.glob(".vpc-*.part")) for folder in runs) or time.sleep(0.1)

    with subprocess.Popen([sys.executable, "-m", "videopatchcore", *arguments], stderr=subprocess.PIPE) as fit:
        eventually(is_recording)
        time.sleep(2)
        server.kill()
        server.start()
        server.publish(calm)
        eventually(is_recording)
        time.sleep(2)
        fit.send_signal(signal.SIGINT)
        assert b"was lost after" in fit.stderr.read()
    assert "Going on from the" in run(*arguments).stderr
    sources = vpc.load(tmp_path / "m.vpc").state.sources
    assert len(sources) == 3 and sum(source.frames for source in sources) == pytest.approx(300, abs=5)
    assert list((tmp_path / "cache/runs").iterdir()) == []
