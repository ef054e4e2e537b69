"""Real servers on loopback, for the live tests and benchmarks."""

import contextlib
import getpass
import http.server
import json
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from email.header import decode_header, make_header
from urllib.parse import unquote_plus

PASSWORD = "s3cret!pw"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for_port(port):
    for _ in range(200):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise TimeoutError(f"nothing listens on {port}")


class RtspServer:
    """MediaMTX, with FFmpeg publishing files at their own speed."""

    def __init__(self, folder, **more):
        self.port = free_port()
        self.processes = []
        self._config = folder / "mediamtx.yml"
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "logLevel": "error",
            "authInternalUsers": users,
            "paths": {"all_others": None},
        }
        self._config.write_text(json.dumps(settings | more))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        self.processes.append(
            subprocess.Popen(["mediamtx", self._config], stdout=sys.stderr, cwd=self._config.parent)
        )
        wait_for_port(self.port)

    def publish(self, video, path="cam", loops=-1):
        command = [
            "ffmpeg",
            "-v",
            "quiet",
            "-nostdin",
            "-re",
            "-stream_loop",
            str(loops),
            "-i",
            video,
            "-c",
            "copy",
        ]
        target = f"rtsp://127.0.0.1:{self.port}/{path}"
        self.processes.append(subprocess.Popen([*command, "-f", "rtsp", "-rtsp_transport", "tcp", target]))

    def url(self, path="cam", password=PASSWORD):
        return f"rtsp://viewer:{password}@127.0.0.1:{self.port}/{path}"

    def kill(self):
        while self.processes:
            process = self.processes.pop(0)
            process.kill()
            process.wait()


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Broker:
    """Mosquitto, which keeps its retained messages and its clients' queues through a restart."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._folder = folder
        self._process = None
        self._clients = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for client in self._clients:
            client.disconnect()
            client.loop_stop()
        self.stop()

    def start(self, *settings):
        lines = [
            f"listener {self.port} 127.0.0.1",
            "allow_anonymous true",
            "log_dest none",
            f"user {getpass.getuser()}",
        ]
        lines += ["persistence true", f"persistence_location {self._folder}/", *settings]
        (self._folder / "broker.conf").write_text("\n".join(lines) + "\n")
        self._process = subprocess.Popen(["mosquitto", "-c", self._folder / "broker.conf"])
        wait_for_port(self.port)

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def subscribe(self, topic="#"):
        """A list that fills with topics and payloads."""
        from paho.mqtt.client import CallbackAPIVersion, Client

        received, subscribed = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, f"reader-{len(self._clients)}", clean_session=False)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: received.append((message.topic, message.payload))
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        self._clients.append(client)
        assert subscribed.wait(30)
        return received


def fetch(url, body=None, **headers):
    """The status and the content. With a body, it is a POST of JSON."""
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): text for name, text in headers.items()
    }
    content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        answer = urllib.request.urlopen(urllib.request.Request(url, content, headers), timeout=60)
    except urllib.error.HTTPError as error:
        answer = error
    with answer:
        return answer.status, answer.read()


def ask(url, body=None):
    status, content = fetch(url, body)
    assert status == 200, content
    return json.loads(content)


@contextlib.contextmanager
def reviewing(folder, *options):
    """A running `vpc review`, and its page's URL."""
    command = [sys.executable, "-m", "videopatchcore", "review", folder, *map(str, options or ("--web", 0))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().removeprefix("Open ").strip()
        finally:
            process.terminate()
        assert process.wait(30) == 0 and "Traceback" not in (errors := process.stderr.read()), errors


class Watching:
    """A running `vpc watch`. `expect` waits for the next message that has the given fields."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "videopatchcore", "watch", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.lines = []
        self._unread = queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self._reader.join()
        assert "s3cret" not in "".join(self.lines)

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line)
            self._unread.put(line)

    def messages(self, kind):
        return [message for message in map(json.loads, list(self.lines)) if message["type"] == kind]

    def expect(self, kind, **fields):
        deadline = time.monotonic() + 60
        with contextlib.suppress(queue.Empty):
            while True:
                message = json.loads(self._unread.get(timeout=max(0, deadline - time.monotonic())))
                if message["type"] == kind and fields.items() <= message.items():
                    return message
        raise TimeoutError(f"no {kind} in {self.lines[-20:]}")

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        status = self.process.wait(30)
        self._reader.join()
        return status


@contextlib.contextmanager
def web_server(handler, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


class Quiet(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def receiver(answer=lambda number: (200, {})):
    """A server's host, and a list that fills with its requests. `answer` gives a status and headers."""
    requests = []

    class Handler(Quiet):
        @property
        def text(self):
            """All that it says, wherever the sender's version puts that."""
            headers = (str(make_header(decode_header(value))) for value in self.headers.values())
            return " ".join([unquote_plus(self.path), *headers, self.body.decode(errors="replace")])

        def do_POST(self):
            self.body, self.at = self.rfile.read(int(self.headers["Content-Length"])), time.monotonic()
            self.status, headers = answer(len(requests))
            requests.append(self)
            self.send_response(self.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    with web_server(Handler) as host:
        yield host, requests
