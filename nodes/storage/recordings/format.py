"""The form of a recording: an MCAP file that the sink writes and a capture node replays.

It starts with one metadata record, HEADER, whose value `json` is a Header. Each source has a
channel `joints/SOURCE/` of msgpack lists [unix time, kind, poses], `action/SOURCE/` of JSON and
`work/SOURCE/` of msgpack maps. `poses` is the list that `pack_poses` makes, less the values at its
end that are not set, so pixels, confidences and hands take no room where there are none. A fourth
value that is a list holds the packet's items, each as the fields of an Item, and is left out where
nothing looked for them. One that is JSON is another system's mark or one of the sink's NOTES.

Where images were asked for, a camera's depth is in `images/SOURCE/` as msgpack frames, and its
colour in `video/SOURCE/`, as footage.py describes. Each is in the same file as the joints of
its frame, and after them: colour by up to a few seconds.

In format 4, no joints are `lifted`. Format 3 has no items, and a station's joints lack `cameras`.
Format 2 has no notes, and its joints lack `misplaced` and `neck_offset`. In format 1, the frames in
`images/SOURCE/` also hold their colour, no joints are `levelled`, and there is no work.
"""

import json
import logging
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
from pydantic import BaseModel

from calibration.camera import Mounting
from calibration.poses import Poses
from engines.errors import InputError
from engines.items.item import Item
from engines.pose.frame import Frame, Picture
from engines.records import EventMessage, Record
from engines.stages.packet import MARK, RELOAD, RESUME, WAIT, Packet
from nodes.transport.packing import pack_poses, unpack_frame, unpack_items, unpack_poses

log = logging.getLogger(__name__)

FORMAT = 5
FIRST_WITH_NOTES = 3  # the format
MIN_POSE_VALUES, POSE_VALUES = 4, 10  # in the list of an entry's poses
HEADER = "edge"
GAP = "gap"  # an entry's kind: the disk was too slow, and frames before this one are missing
DEGRADED = "degraded"  # a note: a Degradation, as far as it has got
COMMIT = "commit"  # a note: the journal's Position, before a commit of what the next entries give
# What the sink itself did between two frames. A RELOAD has the number of the setup that the source
# went over to, and a RESUME has a Resumption.
NOTES = (RELOAD, RESUME, WAIT, DEGRADED, COMMIT)
MAX_STUB_BYTES = 256 * 1024  # a longer file with no header is damaged, and held something


class ModelIdentity(BaseModel, frozen=True):
    """Which model made a recording's events."""

    name: str
    folder: str
    sha256: str
    delay: float | None = None  # seconds, where it was not the model's own


class Header(BaseModel):
    """The metadata at the start of each file."""

    format: int = FORMAT
    id: str = ""
    follows: str = ""  # the id of the file that this one continues with no frame missing
    started: float = 0.0  # Unix time
    setup: int = 0  # how many reloads there had been in its run
    model: ModelIdentity
    sources: dict[str, float]  # each one's `lost_after`
    undated: list[str] = []  # those whose frames did not come at the time of their capture
    mountings: dict[str, Mounting] = {}  # each camera's
    config: dict[str, Any]


class RecordedEntry(NamedTuple):
    """One packet's joints or change of state, as it was recorded."""

    source: str
    unix: float
    kind: str  # as in Packet, or GAP
    poses: Poses | None
    items: Sequence[Item] | None = None  # as in Packet


class RecordedMark(NamedTuple):
    """A mark that another system sent, between two entries."""

    source: str
    unix: float
    text: str  # its key and value, as JSON


class Note(NamedTuple):
    """A note of what the sink did, between two entries."""

    source: str
    unix: float
    kind: str  # one of NOTES
    text: str  # JSON


Input = RecordedEntry | RecordedMark | Note


def pack_entry(packet: Packet) -> bytes:
    """The message in `joints/SOURCE/` for one packet."""
    poses = list(pack_poses(packet.poses)) if packet.poses else []
    while len(poses) > MIN_POSE_VALUES and not poses[-1]:
        poses.pop()
    entry = packet.unix, packet.kind, poses or None
    last = packet.text if packet.kind in (MARK, *NOTES) else packet.items
    return msgpack.packb(entry if last is None else (*entry, last))


def is_recording(path: Path) -> bool:
    return path.suffix.lower() == ".mcap"


def is_empty_file(path: Path) -> bool:
    """Whether a kill or a power cut has left this file with less than its header."""
    from mcap.records import Channel, Footer, Metadata
    from mcap.writer import MCAP0_MAGIC

    try:
        with path.open("rb") as file:
            head = file.read(MAX_STUB_BYTES)
    except OSError:
        return False
    begun = MCAP0_MAGIC.startswith(head.rstrip(b"\0")[: len(MCAP0_MAGIC)])
    records = _records(path, quiet=True)
    held = any(isinstance(record, Metadata | Channel | Footer) for record in records)
    return begun and len(head) < MAX_STUB_BYTES and not held


def read_header(path: Path) -> Header:
    from mcap.records import Metadata

    first = next((r for r in _records(path, quiet=True) if isinstance(r, Metadata)), None)
    if first is None or first.name != HEADER:
        raise InputError(
            f"{path} is empty, or no recording of edge's: give one that `record:` wrote"
        )
    try:
        fields = json.loads(first.metadata["json"])
        if fields["format"] > FORMAT:
            raise InputError(f"{path} has recording format {fields['format']}: upgrade edge")
        return Header.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} has a damaged header: copy the file again") from error


def read_entries(
    path: Path, *, quiet: bool = False, only: str | None = None
) -> Iterator[RecordedEntry]:
    """The joints of every source, or of `only` one, without the marks and notes between them."""
    inputs = read_inputs(path, quiet=quiet, only=only)
    return (one for one in inputs if isinstance(one, RecordedEntry))


def read_inputs(path: Path, *, quiet: bool = False, only: str | None = None) -> Iterator[Input]:
    """The joints, marks and notes of every source, or of `only` one. `quiet` hides warnings."""
    for source, data in _messages(path, "joints", quiet):
        if only not in (None, source):
            continue
        unix, kind, poses, *rest = msgpack.unpackb(data, use_list=False)
        if kind == MARK:
            yield RecordedMark(source, unix, *rest)
        elif kind in NOTES:
            yield Note(source, unix, kind, *rest)
        else:
            poses = poses and unpack_poses((*poses, *[None] * POSE_VALUES)[:POSE_VALUES])
            yield RecordedEntry(source, unix, kind, poses, unpack_items(*rest) if rest else None)


def read_packed_inputs(path: Path, source: str) -> Iterator[tuple[float, bytes]]:
    """Each message of one source's `joints/` channel as it is stored, after its Unix time."""
    for name, data in _messages(path, "joints", quiet=True):
        if name == source:
            yield msgpack.unpackb(data)[0], data


def read_images(path: Path) -> Iterator[tuple[str, Frame]]:
    for source, data in _messages(path, "images", quiet=True):
        yield source, unpack_frame(msgpack.unpackb(data))


def read_footage(path: Path, only: str | None = None) -> Iterator[tuple[str, Picture]]:
    """The colour pictures of every camera, or of `only` one."""
    from nodes.storage.recordings.footage import FootageDecoder

    decoders = defaultdict[str, FootageDecoder](FootageDecoder)
    for source, data in _messages(path, "video", quiet=True):
        if only in (None, source):
            yield from ((source, picture) for picture in decoders[source].decode(data))


def read_coded_footage(path: Path, camera: str) -> Iterator[bytes]:
    """One camera's pictures, still compressed."""
    return (data for source, data in _messages(path, "video", quiet=True) if source == camera)


def filmed_sources(paths: Sequence[Path]) -> list[str]:
    """The cameras of which these files hold colour pictures."""
    cameras = (path for path in paths if read_header(path).mountings)
    return sorted({source for path in cameras for source, _ in _messages(path, "video", True)})


def read_recorded_events(path: Path) -> Iterator[EventMessage]:
    return (json.loads(data) for _, data in _messages(path, "action", quiet=True))


def read_recorded_work(path: Path) -> Iterator[Record]:
    return (msgpack.unpackb(data) for _, data in _messages(path, "work", quiet=True))


def _messages(path: Path, family: str, quiet: bool) -> Iterator[tuple[str, bytes]]:
    """Each message on the channels `FAMILY/SOURCE/`, after its source's name."""
    from mcap.records import Channel, Message

    sources = {}
    for record in _records(path, quiet):
        if isinstance(record, Channel) and record.topic.startswith(f"{family}/"):
            sources[record.id] = record.topic.split("/")[1]
        elif isinstance(record, Message) and record.channel_id in sources:
            yield sources[record.channel_id], record.data


def _records(path: Path, quiet: bool) -> Iterator[Any]:
    """Reads the MCAP records in order, since a file that a crash cut off has no index."""
    from mcap.exceptions import McapError
    from mcap.stream_reader import StreamReader
    from zstandard import ZstdError

    try:
        with path.open("rb") as file:
            try:
                yield from StreamReader(file, validate_crcs=True, record_size_limit=2**28).records
            except (McapError, ZstdError, struct.error, ValueError, MemoryError):
                if not quiet:
                    log.warning(
                        "%s is cut off or damaged near byte %d; it was read up to there",
                        path, file.tell(),
                    )  # fmt: skip
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a recording") from error
