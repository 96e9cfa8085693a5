import json
import os
import queue
import select
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import closing

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from engines.errors import InputError
from nodes.sink.mqtt import Mqtt
from nodes.storage.journal import FILE, JournalReader
from nodes.storage.recordings.format import read_header
from tests.support.journals import back_up
from tests.support.people.shifts import visit as scripted_visit
from tests.support.people.shifts import write_journal
from tests.support.pipeline import Tracker, edge, until, work, write_take
from tests.support.ports import free_port

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
PASSWORD = "correct horse"


def certify(folder, name):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)


class Broker:
    """Mosquitto with TLS, client certificates and passwords, and a reader whose session lasts."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self._inbox, self._heard = queue.SimpleQueue(), []
        for name in ("broker", "box"):
            certify(folder, name)
        (folder / "password").write_text(f"{PASSWORD}\r\n")
        (folder / "users").write_text(f"box:{PASSWORD}\n")
        subprocess.run(["mosquitto_passwd", "-U", folder / "users"], check=True)
        (folder / "mosquitto.conf").write_text(
            f"user root\nlistener {self.port} 127.0.0.1\nmax_queued_messages 0\n"
            f"certfile {folder}/broker.pem\nkeyfile {folder}/broker.key\n"
            f"require_certificate true\ncafile {folder}/box.pem\n"
            f"password_file {folder}/users\nacl_file {folder}/acl\n"
            f"persistence true\npersistence_location {folder}/\n"
        )
        self.settings = {"broker": f"mqtts://127.0.0.1:{self.port}", "topic": "site/box"} | {
            "username": "box",
            "password_file": str(folder / "password"),
            "ca": str(folder / "broker.pem"),
            "cert": str(folder / "box.pem"),
            "key": str(folder / "box.key"),
        }
        self.start()

        self.reader = Client(CallbackAPIVersion.VERSION2, "reader", clean_session=False)
        self.reader.username_pw_set("box", PASSWORD)
        self.reader.tls_set(*(self.settings[key] for key in ("ca", "cert", "key")))
        self.reader.reconnect_delay_set(0.1, 0.1)
        self.reader.on_message = lambda _, __, message: self._heard.append(message)
        self.reader.on_subscribe = lambda *_: self._inbox.put(None)
        self.reader.connect("127.0.0.1", self.port)
        self.reader.subscribe("site/#", qos=1)
        self.reader.loop_start()
        self._inbox.get(timeout=60)

    def start(self, may="readwrite"):
        (self.folder / "acl").write_text(f"user box\ntopic {may} site/#\n")
        command = [MOSQUITTO, "-c", self.folder / "mosquitto.conf"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(self._listens)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def heard(self, topic):
        return [json.loads(m.payload) for m in self._heard[:] if m.topic == f"site/box/{topic}"]

    def _listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def broker(tmp_path_factory):
    if not (MOSQUITTO and shutil.which("openssl")):
        pytest.skip("needs mosquitto and openssl")
    made = Broker(tmp_path_factory.mktemp("broker"))
    yield made
    made.reader.loop_stop()
    made.process.kill()
    made.process.wait()


def visit(pipeline, tracker, seconds=30):
    """Someone works and leaves."""
    times, xyz, _ = work(0, seconds)
    sent = pipeline.status()["nodes"]["capture/" + tracker.source["name"]]["frames"] + len(times)
    before = sum(event["reason"] == "lost" for event in pipeline.printed)
    tracker.send(times, xyz)
    until(lambda: sum(event["reason"] == "lost" for event in pipeline.printed) > before)
    pipeline.until(lambda s: s["nodes"]["capture/" + tracker.source["name"]]["frames"] == sent)


def told(pipeline, why):
    return pipeline.until(lambda status: why in (status["mqtt"]["why"] or ""))


def test_live_events_and_outages_arrive_through_outages_and_restarts(pipeline, broker):
    tracker, simulated = Tracker("bay #1"), {"name": "demo", "kind": "simulated"}
    pipeline.start(tracker.source, simulated, mqtt=broker.settings, record={"path": "shift.mcap"})
    visit(pipeline, tracker)
    status = pipeline.until(lambda s: s["mqtt"]["seq"] > 10)
    assert status["mqtt"]["state"] == "connected"

    broker.stop()
    visit(pipeline, tracker, seconds=200)  # more than a batch
    assert told(pipeline, "refused")["ready"]
    broker.start()
    pipeline.until(lambda status: status["mqtt"]["state"] == "connected")

    broker.process.send_signal(signal.SIGSTOP)  # what is sent now is never acknowledged
    visit(pipeline, tracker)
    os.killpg(pipeline.process.pid, signal.SIGKILL)
    pipeline.process.wait()
    broker.process.send_signal(signal.SIGCONT)
    until(lambda: broker.heard("online")[-1] is False)
    visit(pipeline.start(), tracker)
    # Outages are journalled once a second, so the earlier ones may all have been sent as ended.
    until(lambda: any(outage["until"] is None for outage in broker.heard("outage/bay %231")))
    pipeline.stop()
    with closing(JournalReader(pipeline.folder / "state")) as journal:  # a kill cuts printing short
        live = [event for event in journal.events() if event["origin"] == "live"]

    until(lambda: live[-1] in broker.heard("action/bay %231"))
    events = broker.heard("action/bay %231")
    assert list({event["seq"]: event for event in events}.values()) == live
    assert events.count(live[0]) == 1  # it resumed, and did not start again
    assert not broker.heard("action/demo") + broker.heard("outage/demo")
    until(lambda: sum(o["until"] is not None for o in broker.heard("outage/bay %231")) >= 3)
    assert any(outage["until"] is None for outage in broker.heard("outage/bay %231"))
    header = read_header(pipeline.folder / "shift.mcap").model_dump_json()
    assert PASSWORD not in header + pipeline.log + json.dumps(pipeline.status())


def test_marks_come_through_the_broker_once_and_the_work_goes_out(pipeline, broker):
    def send(value, **more):
        mark = {"source": "tracker", "key": "order", "value": value} | more
        broker.reader.publish("site/box/mark", json.dumps(mark), qos=1).wait_for_publish(60)

    def forwarded():
        return list({record["seq"]: record for record in broker.heard("work/tracker")}.values())

    tracker = Tracker()
    pipeline.start(tracker.source, mqtt=broker.settings)
    until(lambda: broker.heard("online"))
    send("A-1", id="first")
    send("A-1", source="nowhere")
    taken, refused = until(lambda: len(replies := broker.heard("mark/reply")) == 2 and replies)
    assert taken == {"seq": 1, "id": "first"} and "unknown source 'nowhere'" in refused["error"]

    os.kill(sink := pipeline.status()["nodes"]["sink"]["pid"], signal.SIGSTOP)
    send("A-2")
    os.kill(sink, signal.SIGKILL)
    until(lambda: len(forwarded()) == 2)
    pipeline.stop()
    send("A-2")  # the broker keeps it for the next run
    visit(pipeline.start(tracker.source, mqtt=broker.settings, by_station=True), tracker)
    send("Noor", key="Badge", id="Noor-1")
    until(lambda: any(record["type"] == "posture" for record in forwarded()))
    until(lambda: sum(record["type"] == "mark" for record in forwarded()) == 4)
    marks = [record for record in forwarded() if record["type"] == "mark"]
    assert [record["value"] for record in marks] == ["A-1", "A-2", "A-2", None]
    until(lambda: {"seq": marks[-1]["seq"], "id": None} in broker.heard("mark/reply"))
    assert [record["seq"] for record in forwarded()] == list(range(1, len(forwarded()) + 1))
    pipeline.until(lambda status: status["mqtt"]["work_seq"] == status["work_last_seq"])


def test_events_wait_while_the_broker_refuses_or_cannot_be_trusted(pipeline, broker, tmp_path):
    tracker, password, ca = Tracker(), tmp_path / "password", tmp_path / "ca.pem"
    password.write_text("a wrong one")
    shutil.copy(broker.settings["cert"], ca)
    broker.stop()
    broker.start(may="read")
    settings = broker.settings | {"password_file": "password", "ca": "ca.pem"}
    visit(pipeline.start(tracker.source, mqtt=settings), tracker)
    told(pipeline, "CERTIFICATE_VERIFY_FAILED")
    shutil.copy(broker.settings["ca"], ca)
    told(pipeline, "refuses the connection")
    password.write_text(PASSWORD)
    assert told(pipeline, "refuses a message")["mqtt"]["seq"] == 0
    broker.stop()
    broker.start()
    until(lambda: broker.heard("action/tracker") == pipeline.printed)


def test_what_retention_removed_before_its_turn_is_counted(pipeline, broker):
    tracker = Tracker()
    broker.stop()
    pipeline.start(tracker.source, mqtt=broker.settings, journal={"max_mb": 0.1})
    visit(pipeline, tracker, seconds=400)
    last = pipeline.stop()[-1]["seq"]
    broker.start()
    missed = pipeline.start().until(lambda s: s["mqtt"]["seq"] == last)["mqtt"]["missed"]
    until(lambda: len(broker.heard("action/tracker")) == last - missed)
    assert missed
    assert f"removed {missed} events" in pipeline.log


def test_the_new_events_of_a_journal_that_went_back_are_forwarded(pipeline, broker, tmp_path):
    tracker, state = Tracker(), tmp_path / "state"
    visit(pipeline.start(tracker.source, mqtt=broker.settings), tracker, seconds=10)
    backup = back_up(state, tmp_path / "backup")
    visit(pipeline, tracker, seconds=10)
    sent = pipeline.stop()[-1]["seq"]
    (backup / FILE).replace(state / FILE)
    visit(pipeline.start(tracker.source), tracker, seconds=40)
    assert pipeline.stop()[-1]["seq"] > sent  # before the forwarder has looked again

    pipeline.start(tracker.source, mqtt=broker.settings)
    pipeline.until(lambda status: status["mqtt"]["rewinds"] == 1)
    until(lambda: broker.heard("action/tracker") == pipeline.printed)
    assert pipeline.log.count("gone back in time") == 1


class StrictBroker(threading.Thread):
    """Announces a Receive Maximum, answers only in a lull, and hangs up above it as HiveMQ does."""

    def __init__(self, server, allowed):
        super().__init__(daemon=True)
        self.server, self.allowed, self.seqs = server, allowed, []

    def run(self):
        with self.server.accept()[0] as self.peer:
            self._packet()
            self.peer.sendall(b"\x20\x06\x00\x00\x03\x21" + self.allowed.to_bytes(2, "big"))
            owed = []
            while len(owed) <= self.allowed:
                if not select.select([self.peer], [], [], 0.02)[0]:
                    self.peer.sendall(b"".join(b"\x40\x02" + number for number in owed))
                    owed.clear()
                elif not (packet := self._packet()):
                    return
                elif packet[0] >> 4 == 3:  # PUBLISH: topic, number, no properties, payload
                    topic_ends = 3 + int.from_bytes(packet[1:3], "big")
                    owed.append(packet[topic_ends : topic_ends + 2])
                    if b"/action/" in packet[:topic_ends]:
                        self.seqs.append(json.loads(packet[topic_ends + 3 :])["seq"])

    def _packet(self):
        """Its first byte and its body."""
        kind, size, shift = self.peer.recv(1), 0, 0
        while kind:
            (digit,) = self.peer.recv(1)
            size, shift = size | (digit & 127) << shift, shift + 7
            if digit < 128:
                return kind + (self.peer.recv(size, socket.MSG_WAITALL) if size else b"")
        return b""


def test_no_more_is_in_flight_than_the_broker_announces(pipeline, tmp_path):
    write_journal(tmp_path / "state", scripted_visit("a", 0, [("walk", 1)] * 30))
    with socket.create_server(("127.0.0.1", 0)) as server:
        (strict := StrictBroker(server, allowed=3)).start()
        mqtt = {"broker": f"mqtt://127.0.0.1:{server.getsockname()[1]}"}
        pipeline.start(Tracker().source, mqtt=mqtt)
        pipeline.until(lambda status: status["mqtt"]["seq"] == 60 or not strict.is_alive())
        assert strict.is_alive()
    assert strict.seqs == list(range(1, 61))


def test_a_replay_never_forwards(pipeline, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        mqtt = {"broker": f"mqtt://127.0.0.1:{server.getsockname()[1]}"}
        config = pipeline.configure(Tracker().source, mqtt=mqtt)
        take = write_take(tmp_path / "take.csv", *work(0, 10))
        assert edge("replay", take, "--publish", "--config", config).stdout
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"broker": "mqtts://box:hunter2@localhost"}, "Credentials go in"),
        ({"broker": "mqtt://broker.invalid"}, "insecure: true"),
        ({"broker": "mqtt://localhost", "ca": "ca.pem"}, "write mqtts://"),
        ({"ca": "absent.pem"}, "mqtt.ca: absent.pem"),
        ({"cert": __file__}, "mqtt.cert: .* PEM"),
        ({"topic": "site/#"}, "mqtt.topic"),
        ({"password_file": "absent"}, "mqtt.username"),
        ({"username": "box", "password_file": "absent"}, "mqtt.password_file"),
    ],
)
def test_bad_settings_are_refused_before_any_connection(fields, message):
    with pytest.raises(InputError, match=message) as caught:
        Mqtt(**{"broker": "mqtts://localhost"} | fields).check()
    assert "hunter2" not in str(caught.value)
