"""The board: shared memory where the processes post their state. Each field has one writer."""

from collections.abc import Sequence
from ctypes import Structure, c_bool, c_char, c_double, c_int64
from multiprocessing.sharedctypes import RawValue

CORE_NODES = ("preprocess", "inference", "sink")
FORWARDED = ("seq", "work_seq", "missed", "work_missed", "rewinds")  # the counts in Forwarding


class NodeStats(Structure):
    """One node's heartbeat and counters."""

    _fields_ = (
        # The supervisor's
        ("pid", c_int64),
        ("restarts", c_int64),
        ("abandoned", c_bool),  # the source cannot go on without a hole, so its node only ends it
        # The node's own, which the supervisor sets right when the node dies
        ("up", c_bool),
        ("beat", c_double),  # the last heartbeat, on the monotonic clock
        ("allowance", c_double),  # seconds until the next heartbeat is due, if more than usual
        ("frames", c_int64),
        ("dropped", c_int64),
        ("malformed", c_int64),
        ("sent", c_int64),  # a capture node's newest packet
        ("ended", c_bool),  # its last packet has been acknowledged
        ("fault", c_char * 4096),  # an InputError's message
        ("trouble", c_char * 512),  # why its input cannot be trusted
        ("trouble_at", c_double),  # monotonic: when that was last said
        # The sink's
        ("acknowledged", c_int64),
    )


class StreamPosition(Structure):
    """How far the sink has got in one of the journal's streams."""

    _fields_ = (
        ("last_seq", c_int64),  # the newest that is committed
        ("rewound_to", c_int64),  # the last seq at the latest of the `rewinds`
    )


class PipelineState(Structure):
    """The state of the whole pipeline, which every node reads."""

    _fields_ = (
        ("generation", c_int64),  # rises when a node that all sources share dies
        ("stopping", c_bool),  # sources are to end
        ("finished", c_bool),  # nodes are to exit
        ("setup", c_int64),  # the supervisor's newest
        ("reloaded", c_int64),  # the newest that the sink has taken up
        ("runtime", c_char * 32),  # the inference node's choice
        ("action", StreamPosition),
        ("work", StreamPosition),
        ("rewinds", c_int64),  # rises when a sink finds another journal, or one that has gone back
        ("journal", c_char * 64),  # its id
    )


class Forwarding(Structure):
    """How far the MQTT process has got."""

    _fields_ = (
        ("why", c_char * 512),  # empty while the broker takes what it is sent
        ("seq", c_int64),  # all up to here has been forwarded
        ("work_seq", c_int64),
        ("missed", c_int64),
        ("work_missed", c_int64),
        ("rewinds", c_int64),  # times that it has found the journal gone back
    )


class Board:
    """The shared memory of one pipeline."""

    def __init__(
        self, sources: Sequence[str], services: Sequence[str] = (), core: Sequence[str] = CORE_NODES
    ) -> None:
        """Allocates it. `chain` has the nodes that frames pass, and `nodes` the `services` too."""
        self.pipeline, self.forwarding = RawValue(PipelineState), RawValue(Forwarding)
        self.captures = {source: RawValue(NodeStats) for source in sources}
        self.chain = {f"capture/{source}": stats for source, stats in self.captures.items()}
        self.chain |= {name: RawValue(NodeStats) for name in core}
        self.nodes = self.chain | {name: RawValue(NodeStats) for name in services}
