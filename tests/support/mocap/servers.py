"""Small motion-capture servers on the loopback interface, written from each protocol's layout.

Each is given people as `express` makes them, in metres with Z up, and `send`s a frame on request.
"""

import socket
import struct
import threading
from contextlib import suppress

import numpy as np

from tests.support.mocap.motion import relative, y_up
from tests.support.ports import HOST, free_port


def text(name):
    return name.encode() + b"\0"


def counted(items):
    return struct.pack("<i", len(items)) + b"".join(items)


class Server:
    """Answers on a thread. `ready` is set once a client has what it needs to follow frames."""

    def __enter__(self):
        self.ready, self._stop = threading.Event(), threading.Event()
        self.socket.settimeout(0.02)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self.socket.close()

    def _serve(self):
        while not self._stop.is_set():
            with suppress(TimeoutError):
                self.answer()


class Motive(Server):
    def __init__(self, port, people, version=(4, 1), multicast=False, local=False, flags=1):
        self.version, self.flags, self.local = version, flags, local
        self.group = ("239.255.42.99", free_port()) if multicast else None
        self.client, self.people = None, {}
        for name, joints in people.items():
            self.add(name, joints)
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((HOST, port))
        # Multicast leaves by the loopback interface, and with a TTL of 0 never leaves the host.
        self.socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(HOST))
        self.socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)

    def add(self, name, joints):
        joints = {bone: (y_up(track), parent) for bone, (track, parent) in joints.items()}
        self.people = {**self.people, name: (joints, relative(joints))}

    def answer(self):
        data, self.client = self.socket.recvfrom(2048)
        (message,) = struct.unpack_from("<H", data)
        if message == 0:
            self.reply(1, self.info())
        elif message == 4:
            self.reply(5, self.descriptions())
            self.ready.set()

    def reply(self, message, body, to=None):
        self.socket.sendto(struct.pack("<HH", message, len(body)) + body, to or self.client)

    def info(self):
        group, port = self.group or ("0.0.0.0", 1511)
        info = struct.pack("<256s4B4B", b"Motive", 3, 1, 0, 0, *self.version, 0, 0)
        return info + struct.pack("<QH?", 10**7, port, bool(self.group)) + socket.inet_aton(group)

    def descriptions(self):
        def bone(name, number, parent, offset):
            turn = struct.pack("<4f", 0, 0, 0, 1) if self.version >= (4, 2) else b""
            return text(name) + struct.pack("<ii3f", number, parent, *offset) + turn + counted([])

        sets = [(0, text("all") + counted([text("Marker1")])), (1, bone("cart", 9, -1, [0] * 3))]
        for number, (person, (joints, local)) in enumerate(self.people.items(), 1):
            ids = {None: 0} | {name: i for i, name in enumerate(joints, 1)}
            bones = [
                bone(f"{person}_{name}", ids[name], ids[parent], local[name][0][0])
                for name, (_, parent) in joints.items()
            ]
            sets.append((2, text(person) + struct.pack("<i", number) + counted(bones)))
        plate = struct.pack("<i", 1) + text("P1") + struct.pack("<161f2i", *[1.5] * 161, 2, 0)
        sets.append((3, plate + counted([text("Fx")])))
        size = (lambda body: struct.pack("<i", len(body))) if self.version >= (4, 1) else None
        return counted([struct.pack("<i", k) + (size(b) if size else b"") + b for k, b in sets])

    def send(self, frame, t):
        def body(number, position, quaternion):
            return struct.pack("<i8fh", number, *position, *quaternion, 0.001, self.flags)

        def section(items):
            size = struct.pack("<i", sum(map(len, items))) if self.version >= (4, 1) else b""
            return struct.pack("<i", len(items)) + size + b"".join(items)

        skeletons = []
        for number, (joints, local) in enumerate(self.people.values(), 1):
            bones = [
                body(
                    number << 16 | i,
                    (offset if self.local else joints[name][0])[frame],
                    rotation[frame].as_quat(),
                )
                for i, (name, (offset, rotation)) in enumerate(local.items(), 1)
            ]
            skeletons.append(struct.pack("<i", number) + counted(bones))
        markers = text("all") + counted([struct.pack("<3f", 1, 2, 3)])
        sections = [[markers], [], [body(9, [1, 2, 3], [0, 0, 0, 1])], skeletons]
        sections += [[]] * (4 if self.version >= (4, 1) else 3)  # assets, markers, plates, devices
        precise = bytes(8) if self.version >= (4, 1) else b""
        suffix = struct.pack("<IId3Q", 0, 0, t, 1, 2, 3) + precise + struct.pack("<hi", 0, 0)
        packet = struct.pack("<i", frame) + b"".join(map(section, sections)) + suffix
        self.reply(7, packet, self.group)


class Qtm(Server):
    ERROR, COMMAND, XML, DATA, NO_MORE_DATA = range(5)

    def __init__(self, port, people):
        self.people, self.client, self.is_global = people, None, False
        self._writing = threading.Lock()
        self.socket = socket.create_server((HOST, port))

    def answer(self):
        self.client, _ = self.socket.accept()
        self.client.settimeout(0.02)
        with self.client, suppress(ConnectionError):
            self.reply(self.COMMAND, text("QTM RT Interface connected"))
            while not self._stop.is_set():
                with suppress(TimeoutError):
                    if not (header := self.client.recv(8)):
                        return
                    command = self.client.recv(struct.unpack("<II", header)[0] - 8)
                    self.obey(*command.rstrip(b"\0").decode().lower().split())

    def obey(self, command, *words):
        if command == "version":
            self.reply(self.COMMAND, text(f"Version set to {words[0]}"))
        elif command == "streamframes":
            self.is_global = "skeleton:global" in words
            self.reply(self.NO_MORE_DATA, b"")
            self.ready.set()
        elif self.people:
            skeletons = "".join(
                f'<Skeleton Name="{person}"><Segments>{self.segments(joints)}</Segments></Skeleton>'
                for person, joints in self.people.items()
            )
            root = "QTM_Parameters_Ver_1.21"
            self.reply(self.XML, text(f"<{root}><Skeletons>{skeletons}</Skeletons></{root}>"))
        else:
            self.reply(self.ERROR, text("Parameters not available"))

    def segments(self, joints, under=None):
        return "".join(
            f'<Segment Name="{name}" ID="{i}">{self.segments(joints, name)}</Segment>'
            for i, (name, (_, parent)) in enumerate(joints.items(), 700)
            if parent == under
        )

    def reply(self, kind, body):
        with self._writing:
            self.client.sendall(struct.pack("<II", len(body) + 8, kind) + body)

    def send(self, frame, t):
        assert self.is_global
        skeletons = counted([
            counted([
                struct.pack("<i7f", i, *track[frame] * 1000, 0, 0, 0, 1)
                for i, (track, _) in enumerate(joints.values(), 700)
            ])
            for joints in self.people.values()
        ])  # fmt: skip
        component = struct.pack("<II", len(skeletons) + 8, 18) + skeletons
        self.reply(self.DATA, struct.pack("<qII", round(t * 1e6), frame, 1) + component)


class Mvn:
    SEGMENTS = ("Pelvis", "L5", "L3", "T12", "T8", "Neck", "Head")
    for parts in ("Shoulder UpperArm ForeArm Hand", "UpperLeg LowerLeg Foot Toe"):
        SEGMENTS += (*map("Right".__add__, parts.split()), *map("Left".__add__, parts.split()))

    def __init__(self, port, people, scale=1, pieces=1):
        self.port, self.people, self.scale, self.pieces = port, people, scale, pieces

    def __enter__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, frame, t, kind=b"02"):
        for character, joints in enumerate(self.people.values()):
            positions = [joints[name][0][frame] * self.scale for name in self.SEGMENTS]
            positions.append([9, 9, 9])  # a prop
            items = [struct.pack(">i7f", i, *p, 1, 0, 0, 0) for i, p in enumerate(positions, 1)]
            for piece, part in enumerate(np.array_split(range(len(items)), self.pieces)):
                body = b"".join(items[i] for i in part)
                piece |= 0x80 * (piece == self.pieces - 1)
                header = struct.pack(">IBBIB", frame, piece, len(part), round(t * 1000), character)
                header += struct.pack(">BBB2xH", 23, 1, 0, len(body))
                self.socket.sendto(b"MXTP" + kind + header + body, (HOST, self.port))
