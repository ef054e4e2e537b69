"""Real servers on loopback, for the live tests and benchmarks."""

import contextlib
import http.server
import json
import queue
import signal
import socket
import subprocess
import sys
import threading
import time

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

    def __init__(self, folder):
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
        self._config.write_text(json.dumps(settings))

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
