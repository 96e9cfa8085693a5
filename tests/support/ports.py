"""Ports that nothing else can take between a test's choosing one and its server's binding it.

They lie outside the range from which the kernel serves `bind` to port 0 and `connect`. Each process
locks a block of them at a time, so that workers and whole suites can run side by side, and gives no
port out twice.
"""

import socket
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

HOST = "127.0.0.1"
FIRST_PORT = 20100  # above the defaults of edge, Ray and the other servers that tests start
BLOCK = 50

_locks = []  # held until the process ends


def free_port(count=1):
    """Returns the first of `count` consecutive ports, each free for both TCP and UDP."""
    while ports := list(islice(_own_ports, count)):
        if ports[-1] == ports[0] + count - 1 and all(map(_is_unused, ports)):
            return ports[0]
    raise OSError("no port outside the kernel's ephemeral range is left")


def free_endpoint():
    return f"tcp://{HOST}:{free_port()}"


def ephemeral_ports():
    low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    return range(low, high + 1)


def _claim_ports() -> Iterator[int]:
    ephemeral = ephemeral_ports()
    for first in range(FIRST_PORT, 2**16 - BLOCK, BLOCK):
        block = range(first, first + BLOCK)
        if not any(port in ephemeral for port in block) and _lock(first):
            yield from block


def _lock(first):
    """An abstract socket is the lock: like a port, it belongs to the network namespace, needs no
    file, and is released however its process ends."""
    lock = socket.socket(socket.AF_UNIX)
    with suppress(OSError):
        lock.bind(f"\0edge-tests-ports-{first}")
        _locks.append(lock)
        return True
    lock.close()
    return False


def _is_unused(port):
    """Another program may have it as its fixed port."""
    try:
        for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
            with socket.socket(type=kind) as probe:
                probe.bind((HOST, port))
    except OSError:
        return False
    return True


_own_ports = _claim_ports()
