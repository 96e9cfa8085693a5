"""One connection to a broker."""

import json
import logging
import uuid
import zlib
from collections import deque
from typing import Any, NamedTuple

from nodes.sink.mqtt.settings import Mqtt

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 16  # messages, or fewer if the broker announces so
POLL_TIMEOUT_S = 0.02
KEEP_ALIVE_S = 10  # a cut that gives no sign is noticed within twice this
SESSION_EXPIRY_S = 300  # for which the broker keeps marks while this end is away
MAX_RECEIVED_MARKS = 1000  # waiting for the sink; the broker holds back any more of QoS 1


class ReceivedMark(NamedTuple):
    """A message on the topic for marks."""

    payload: bytes
    mid: int
    qos: int
    name: str  # the same each time that the broker sends it, though a later one may have it too
    again: bool  # the broker has sent it before


class BrokerConnection:
    """Publishes messages and receives marks. It raises OSError once the connection is lost.

    It speaks MQTT 5, as in earlier versions a broker acknowledges even what it refuses.
    """

    def __init__(self, settings: Mqtt, journal: str) -> None:
        from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
        from paho.mqtt.packettypes import PacketTypes
        from paho.mqtt.properties import Properties

        self._topic = settings.topic.rstrip("/")
        self._waiting: deque[tuple[str, str, bool]] = deque()  # topic, JSON, and whether retained
        self._in_flight: set[int] = set()  # their ids
        self._allowed = 0  # in flight, until the broker has said how many
        self._refusal = ""
        self.received: deque[ReceivedMark] = deque()
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"edge{journal[:19]}", protocol=MQTTv5, manual_ack=True
        )
        client.on_connect, client.on_publish = self._connected, self._acknowledged
        client.on_subscribe, client.on_message = self._subscribed, self._receive
        client.max_inflight_messages = 0  # paho ignores the broker's limit, so it is kept here
        client.will_set(f"{self._topic}/online", "false", qos=1, retain=True)
        if settings.username:
            client.username_pw_set(settings.username, settings.password())
        if context := settings.tls():
            client.tls_set_context(context)
        host, port, _ = settings.address()
        properties: Any = Properties(PacketTypes.CONNECT)
        properties.SessionExpiryInterval, properties.ReceiveMaximum = (
            SESSION_EXPIRY_S,
            MAX_RECEIVED_MARKS,
        )
        client.connect(host, port, KEEP_ALIVE_S, clean_start=False, properties=properties)

    @property
    def is_idle(self) -> bool:
        return bool(self._allowed) and not (self._in_flight or self._waiting)

    def publish(self, topic: str, message: Any, *, retain: bool = False) -> None:
        self._waiting.append((f"{self._topic}/{topic}", json.dumps(message), retain))

    def answer(self, mark: ReceivedMark, reply: Any) -> None:
        """Acknowledges a mark, and replies with QoS 0 in case the broker forbids that topic."""
        self._client.ack(mark.mid, mark.qos)
        self._client.publish(f"{self._topic}/mark/reply", json.dumps(reply))

    def poll(self) -> None:
        """Sends what there is room for, and handles what the broker has sent."""
        while self._waiting and len(self._in_flight) < self._allowed:
            topic, text, retain = self._waiting.popleft()
            self._in_flight.add(self._client.publish(topic, text, qos=1, retain=retain).mid)
        failed = self._client.loop(POLL_TIMEOUT_S)
        if self._refusal:
            raise ConnectionError(f"the broker refuses {self._refusal}")
        if failed:
            raise ConnectionError("the connection was lost")

    def close(self) -> None:
        """Closes the socket with no DISCONNECT, so that the broker publishes the will."""
        if open_socket := self._client.socket():
            open_socket.close()

    def _connected(self, *callback: Any) -> None:
        *_, reason, properties = callback
        self._allowed = min(getattr(properties, "ReceiveMaximum", MAX_IN_FLIGHT), MAX_IN_FLIGHT)
        if reason.is_failure:
            self._refusal = f"the connection: {reason}"
        else:
            from paho.mqtt.subscribeoptions import SubscribeOptions

            # A retained mark would come anew with every connection.
            options = SubscribeOptions(qos=1, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
            self._client.subscribe(f"{self._topic}/mark", options=options)

    def _subscribed(self, *callback: Any) -> None:
        *_, (reason,), _properties = callback
        if reason.is_failure:
            log.warning("no marks can come: the broker refuses %s/mark (%s)", self._topic, reason)

    def _receive(self, *callback: Any) -> None:
        *_, message = callback
        if message.topic != f"{self._topic}/mark":  # the session outlasts a change of topic
            self._client.ack(message.mid, message.qos)
        elif message.qos or len(self.received) < MAX_RECEIVED_MARKS:
            payload, mid, qos = message.payload, message.mid, message.qos
            name = f"mqtt-{mid}-{zlib.crc32(payload):08x}" if qos else uuid.uuid4().hex
            self.received.append(ReceivedMark(payload, mid, qos, name, message.dup))
        else:
            log.warning("a mark of QoS 0 is dropped, since %d are waiting", MAX_RECEIVED_MARKS)

    def _acknowledged(self, *callback: Any) -> None:
        *_, mid, reason, _properties = callback
        self._in_flight.discard(mid)
        if reason.is_failure:
            self._refusal = f"a message: {reason}"
