"""Cameras with a private certificate, or with a digest other than MD5."""

import re
import socket
import warnings
from contextlib import closing, suppress

import av
import pytest

from nodes.capture.cameras.video.connection import Disconnection, VideoConnection
from nodes.capture.cameras.video.inputs import Address
from nodes.capture.cameras.video.network.login import Login
from nodes.capture.cameras.video.network.relay import relayed
from nodes.capture.cameras.video.network.trust import Trust
from tests.support.cameras.secured import DigestGate, WebServer, mediamtx, self_signed
from tests.support.cameras.videos import PASSWORD, USER, number_of, numbered, write_video
from tests.support.pipeline import until

FRAMES = 45
UNTRUSTED = r"the certificate of localhost is not trusted \(self.signed certificate\); .* `ca`"
# No FFmpeg knows the spelling SHA256, so it takes the ways that FFmpeg 8 needs for SHA-256.
DIGESTS = [["SHA-256"], ["MD5", "SHA-256"], ["Basic", "SHA256"], ["MD5"]]


def write_hls(path, **options):
    options = {"hls_time": "0.5", "hls_list_size": "0", **options}
    return write_video(path, map(numbered, range(FRAMES)), format="hls", container_options=options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with `clip.m3u8`, whose segments are `clip0.ts` and so on."""
    return write_hls(tmp_path_factory.mktemp("site") / "clip.m3u8").parent


@pytest.fixture(scope="module")
def own(site):
    return self_signed(site, "own")


@pytest.fixture(scope="module")
def strange(site):
    return self_signed(site, "strange", "localhost/O=Another")


@pytest.fixture(scope="module")
def camera(tmp_path_factory, own):
    anyone = {"user": "any", "permissions": [{"action": "publish"}, {"action": "read"}]}
    with mediamtx(tmp_path_factory.mktemp("camera"), own, authInternalUsers=[anyone]) as server:
        until(lambda: plays(server.url))
        yield server


def pictures(url, count=FRAMES, **settings):
    with Address(url, **settings).open(10) as container:
        frames = zip(range(count), container.decode(video=0), strict=False)
        return [number_of(frame.to_ndarray(format="rgb24")) for _, frame in frames]


def plays(url, **settings):
    with suppress(av.HTTPNotFoundError):  # nothing is published yet
        first, second = pictures(url, 2, **settings)
        return second == first + 1
    return False


def failure(url, **settings):
    with closing(VideoConnection(Address(url, **settings), 10, "cpu")) as connection:
        while not isinstance(end := connection.take(30), Disconnection):
            assert end
        return end


def login(folder, password=PASSWORD):
    (folder / "password").write_text(password)
    return {"username": USER, "password_file": folder / "password"}


@pytest.mark.parametrize("protocol", ["hls_url", "rtsps_url"])
def test_a_live_stream_needs_its_certificate_trusted(camera, own, strange, protocol):
    url = getattr(camera, protocol)
    until(lambda: plays(url, ca=own.pem))
    assert plays(url, insecure=True)
    assert plays(url.replace("localhost", "127.0.0.1"), ca=own.pem)
    assert re.search(UNTRUSTED, failure(url).why)
    assert re.search(UNTRUSTED, failure(url, ca=strange.pem).why)
    assert "is no PEM certificate" in failure(url, ca=own.key).why


def test_segments_from_another_server_are_checked_and_get_no_password(
    site, own, strange, tmp_path, capfd
):
    with WebServer(site, own, ["Basic"]) as server, WebServer(site, strange) as other:
        moved = (site / "clip.m3u8").read_text().replace("clip", f"{other.url}/clip")
        (site / "moved.m3u8").write_text(moved)
        url = f"{server.url}/moved.m3u8?key={{password}}"
        assert re.search(UNTRUSTED, failure(url, ca=own.pem, **login(tmp_path)).why)
        assert not other.requests
        (tmp_path / "both.pem").write_text(own.pem.read_text() + strange.pem.read_text())
        assert pictures(url, ca=tmp_path / "both.pem", **login(tmp_path)) == [*range(FRAMES)]
    assert {authorization for _, authorization in other.requests} == {""}
    assert capfd.readouterr() == ("", "")


def test_a_plain_address_that_leads_to_a_certificate_has_it_checked(site, own):
    with WebServer(site, own) as secure:
        redirects = {"/a/live": f"{secure.url}/clip.m3u8"}
        (site / "mixed.m3u8").write_text(
            (site / "clip.m3u8").read_text().replace("clip", f"{secure.url}/clip")
        )
        with WebServer(site, redirects=redirects) as plain:
            assert re.search(UNTRUSTED, failure(f"{plain.url}/a/live").why)
            assert re.search(UNTRUSTED, failure(f"{plain.url}/mixed.m3u8").why)
            assert not secure.requests
            assert pictures(f"{plain.url}/a/live", ca=own.pem) == [*range(FRAMES)]


def test_a_name_is_checked_but_not_a_numeric_address(site):
    other = self_signed(site, "named", "camera-7")
    with WebServer(site, other) as server:
        url = f"{server.url}/clip.m3u8"
        assert "not valid for 'localhost'" in failure(url, ca=other.pem).why
        assert plays(url.replace("localhost", "127.0.0.1"), ca=other.pem)


@pytest.mark.parametrize(
    "options",
    [
        {"hls_flags": "single_file"},
        {"hls_segment_type": "fmp4"},
        {"hls_enc": "1", "hls_enc_key": "0123456789abcdef"},
    ],
    ids=["byte ranges", "MP4", "AES-128"],
)
def test_each_form_of_hls_is_read(tmp_path, own, options):
    playlist = write_hls(tmp_path / "clip.m3u8", **options)
    playlist.write_text(re.sub(f"(file:)?{tmp_path}/", "", playlist.read_text()))
    with WebServer(tmp_path, own) as server:
        assert pictures(f"{server.url}/clip.m3u8", ca=own.pem) == [*range(FRAMES)]


def test_a_playlist_cannot_name_a_local_file(site):
    local = (site / "clip.m3u8").read_text().replace("clip", f"file://{site}/clip")
    (site / "local.m3u8").write_text(local)
    with WebServer(site) as server:
        assert "ended its stream" not in failure(f"{server.url}/local.m3u8").why


@pytest.mark.parametrize("schemes", DIGESTS, ids=" ".join)
def test_rtsp_logs_in_with_any_digest(camera, tmp_path, schemes):
    with DigestGate(camera.port, schemes) as gate:
        assert plays(gate.url, **login(tmp_path))
        assert not gate.failures
        end = failure(gate.url, **login(tmp_path, "wrong-one"))
        assert end.refused
        assert "wrong-one" not in end.why
        assert gate.failures == 1


@pytest.mark.parametrize("file", ["clip0.ts", "clip.m3u8"])
@pytest.mark.parametrize("schemes", DIGESTS, ids=" ".join)
def test_http_logs_in_with_any_digest(site, tmp_path, schemes, file):
    with WebServer(site, schemes=schemes) as server, warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert plays(f"{server.url}/{file}", **login(tmp_path))
        assert failure(f"{server.url}/{file}", **login(tmp_path, "wrong-one")).refused


def test_the_relay_serves_nobody_who_lacks_its_address(camera):
    with relayed(camera.url, Login(USER, PASSWORD), Trust(None, False), 10) as local:
        port = int(re.search(r":(\d+)/", local)[1])
        with socket.create_connection(("127.0.0.1", port), 10) as stranger:
            stranger.sendall(f"DESCRIBE {camera.url} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
            assert stranger.recv(100) == b""
