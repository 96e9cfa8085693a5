import time

import zmq

from nodes.transport import security
from nodes.transport.security import SocketSecurity
from tests.support.pipeline import until
from tests.support.ports import free_endpoint


def test_a_subscriber_that_meets_the_check_of_a_port_still_connects_afterwards(monkeypatch):
    endpoint, bind = free_endpoint(), security._bind

    def bind_and_linger(socket, endpoint):
        bind(socket, endpoint)
        assert met.poll(60_000)
        time.sleep(0.2)  # as on a busy machine, and long enough for a handshake

    monkeypatch.setattr(security, "_bind", bind_and_linger)
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        with subscriber.get_monitor_socket(zmq.EVENT_CONNECTED) as met:
            subscriber.subscribe("")
            subscriber.connect(endpoint)
            SocketSecurity().check_bind(endpoint, "endpoint")
            subscriber.disable_monitor()
        with context.socket(zmq.XPUB) as publisher:
            publisher.bind(endpoint)
            until(lambda: publisher.send(b"hello") or subscriber.poll(0), within=30)
