"""Video files and live cameras of a test's own. Each picture shows its number."""

import io
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import pytest
import yaml
from PIL import Image

from nodes.capture.sources.file import FileSource
from tests.support.pipeline import until
from tests.support.ports import free_port

BITS = 16
RATE = 20
USER, PASSWORD = "viewer", "s3@cr#et&"


def numbered(number, size=(160, 96)):
    """Its top half has a stripe for each bit, and its bottom half is red on the left."""
    width, height = size
    image = np.random.default_rng(number).integers(0, 24, (height, width, 3), np.uint8)
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    image[: height // 2] += (200 * bits).astype(np.uint8)[:, None]
    image[height // 2 :, : width // 2, 0] += 200
    return image


def number_of(image):
    height, width, _ = image.shape
    stripes = image[height // 4, ((np.arange(BITS) + 0.5) * width / BITS).astype(int), 1] > 110
    return int(stripes @ (1 << np.arange(BITS)))


def write_video(path, images, times=None, codec="libx264", rate=30, prepare=None, **options):
    """`prepare` may change the stream before anything is written."""
    images = list(images)
    base = Fraction(1, rate if times is None else 1000)
    with av.open(f"file:{path}", "w", **options) as video:
        settings = {"libx265": {"x265-params": "log-level=none"}, "libx264": {"g": "15"}}
        stream = video.add_stream(codec, rate, settings.get(codec))
        encoder = stream.codec_context
        encoder.height, encoder.width, _ = images[0].shape
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.time_base = encoder.time_base = base
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image))
            frame.pts, frame.time_base = (
                index if times is None else round(times[index] * 1000),
                base,
            )
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def restamp(video, path, times, **options):
    """Copies a video of 30 frames a second, so that frame `i` has the stamp `times[i]`."""
    with av.open(str(video)) as old, av.open(str(path), "w", **options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        packets = [packet for packet in old.demux(video=0) if packet.size]
        shown = np.argsort(np.argsort([packet.pts for packet in packets]))
        delay = max(np.arange(len(packets)) - shown)
        for number, packet in enumerate(packets):
            decoded = times[number - delay] if number >= delay else times[0] - (delay - number) / 30
            packet.stream, packet.time_base, packet.duration = stream, Fraction(1, 90_000), 3000
            packet.pts, packet.dts = round(times[shown[number]] * 90_000), round(decoded * 90_000)
            new.mux(packet)
    return path


def frames_of(path, **settings):
    """The frames that a `file` source gives, once it has been checked."""
    (source,) = FileSource(name="clip", path=path, speed=None, **settings).parts()
    source.check()
    return list(source.stream())


def numbers(frames):
    return [number_of(frame.colour) for frame in frames]


class RtspServer:
    """MediaMTX on loopback, with RTSP over TCP alone."""

    def __init__(self, folder):
        if not shutil.which("mediamtx"):
            pytest.skip("needs mediamtx, from conda-forge")
        self.port, self._folder, self.process = free_port(), folder, None
        self.url = f"rtsp://127.0.0.1:{self.port}/camera"
        off = ("api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt")
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(off, False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": users,
            "paths": {"camera": {}},
        }
        (folder / "mediamtx.yml").write_text(yaml.safe_dump(settings))

    def start(self):
        def listens():
            assert self.process.poll() is None, (self._folder / "mediamtx.log").read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        with (self._folder / "mediamtx.log").open("a") as log:
            self.process = subprocess.Popen(["mediamtx"], cwd=self._folder, stdout=log, stderr=log)
        until(listens)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def stalled(self):
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)


class Publisher(threading.Thread):
    """An IP camera's encoder, which feeds a server in real time and finds it again when it is back.

    A test may replace `picture`, and `spoil`, which is given each packet's bytes.
    """

    def __init__(self, url, codec="libx264"):
        super().__init__(daemon=True)
        self.url, self.codec, self.picture, self.spoil = url, codec, numbered, bytes
        self.number, self.done = 0, threading.Event()  # that of the newest picture

    def run(self):
        while not self.done.wait(0.1):
            with suppress(av.FFmpegError):
                self._publish()

    def _publish(self):
        options = {"rtsp_transport": "tcp", "timeout": "10000000"}
        with av.open(self.url, "w", "rtsp", container_options=options) as server:
            settings = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
            settings |= {"x265-params": "log-level=0"} if self.codec == "libx265" else {}
            stream = server.add_stream(self.codec, RATE, settings)
            stream.codec_context.height, stream.codec_context.width, _ = self.picture(0).shape
            began, count = time.monotonic(), 0
            while not self.done.wait(began + count / RATE - time.monotonic()):
                frame = av.VideoFrame.from_ndarray(self.picture(self.number + 1))
                frame.pts, self.number, count = count, self.number + 1, count + 1
                for packet in stream.encode(frame):
                    packet.update(self.spoil(bytes(packet)))
                    server.mux(packet)


@contextmanager
def rtsp_camera(folder, codec="libx264"):
    server = RtspServer(folder)
    server.start()
    publisher = Publisher(server.url, codec)
    publisher.start()
    try:
        yield server, publisher
    finally:
        publisher.done.set()
        server.kill()
        publisher.join()


class HttpCamera(ThreadingHTTPServer):
    """Serves MJPEG on loopback, or a `file`. While it is `mute`, it accepts and says nothing."""

    def __init__(self, file=None):
        super().__init__(("127.0.0.1", 0), _Request)
        self.url = f"http://127.0.0.1:{self.server_port}/stream"
        self.file, self.picture, self.mute, self.requests = file, numbered, False, []
        self.number, self.done = 0, threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        camera.requests.append(self.path)
        if camera.mute:
            camera.done.wait()
            return
        self.send_response(200)
        if camera.file:
            self.send_header("Content-Length", str(camera.file.stat().st_size))
            self.end_headers()
            self.wfile.write(camera.file.read_bytes())
            return
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        with suppress(OSError):
            while not camera.done.wait(1 / RATE):
                camera.number += 1
                Image.fromarray(camera.picture(camera.number)).save(jpeg := io.BytesIO(), "JPEG")
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % jpeg.tell() + jpeg.getvalue() + b"\r\n")

    def log_message(self, *_):
        pass
