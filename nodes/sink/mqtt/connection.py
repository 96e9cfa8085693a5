"""One connection to a broker."""

import json
import logging
import uuid
import zlib
from collections import deque
from typing import Any, NamedTuple

from nodes.sink.mqtt.settings import Mqtt

log = logging.getLogger(__name__)

MOST_IN_FLIGHT = 16  # messages, or fewer if the broker announces so
LOOK_EVERY = 0.02  # seconds
KEEP_ALIVE = 10  # seconds; a cut that gives no sign is noticed within twice this
SESSION = 300  # seconds for which the broker keeps marks while this end is away
MOST_RECEIVED = 1000  # marks that wait for the sink; the broker holds back any of QoS 1 past this


class Received(NamedTuple):
    """A message on the topic for marks."""

    payload: bytes
    mid: int
    qos: int
    name: str  # the same each time that the broker sends it, though a later one may have it too
    again: bool  # the broker has sent it before


class BrokerConnection:
    """Raises OSError once it is of no more use.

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
        self.received: deque[Received] = deque()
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
        wishes: Any = Properties(PacketTypes.CONNECT)
        wishes.SessionExpiryInterval, wishes.ReceiveMaximum = SESSION, MOST_RECEIVED
        client.connect(host, port, KEEP_ALIVE, clean_start=False, properties=wishes)

    @property
    def settled(self) -> bool:
        return bool(self._allowed) and not (self._in_flight or self._waiting)

    def publish(self, topic: str, message: Any, *, retain: bool = False) -> None:
        self._waiting.append((f"{self._topic}/{topic}", json.dumps(message), retain))

    def answer(self, mark: Received, reply: Any) -> None:
        """With QoS 0, so that a broker which forbids the reply's topic holds nothing up."""
        self._client.ack(mark.mid, mark.qos)
        self._client.publish(f"{self._topic}/mark/reply", json.dumps(reply))

    def turn(self) -> None:
        while self._waiting and len(self._in_flight) < self._allowed:
            topic, text, retain = self._waiting.popleft()
            self._in_flight.add(self._client.publish(topic, text, qos=1, retain=retain).mid)
        failed = self._client.loop(LOOK_EVERY)
        if self._refusal:
            raise ConnectionError(f"the broker refuses {self._refusal}")
        if failed:
            raise ConnectionError("the connection was lost")

    def close(self) -> None:
        """With no farewell, so that the broker publishes the will."""
        if open_socket := self._client.socket():
            open_socket.close()

    def _connected(self, *callback: Any) -> None:
        *_, reason, properties = callback
        self._allowed = min(getattr(properties, "ReceiveMaximum", MOST_IN_FLIGHT), MOST_IN_FLIGHT)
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
        elif message.qos or len(self.received) < MOST_RECEIVED:
            payload, mid, qos = message.payload, message.mid, message.qos
            name = f"mqtt-{mid}-{zlib.crc32(payload):08x}" if qos else uuid.uuid4().hex
            self.received.append(Received(payload, mid, qos, name, message.dup))
        else:
            log.warning("a mark of QoS 0 is dropped, since %d are waiting", MOST_RECEIVED)

    def _acknowledged(self, *callback: Any) -> None:
        *_, mid, reason, _properties = callback
        self._in_flight.discard(mid)
        if reason.is_failure:
            self._refusal = f"a message: {reason}"
