"""The declaration of each published message: events, work records, `state` and `status`.

A `#:` comment gives a key's meaning, from which docs/make_reference.py makes the manual's tables.
Times and durations are in seconds. Nil in the manual is None here.
"""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, make_dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast, get_args

from typing_extensions import NotRequired, TypedDict, get_type_hints, is_typeddict


class EventMessage(TypedDict):
    """A person's action starts or ends. Until it is numbered, `journal` is empty and `seq` is 0."""

    v: int  #: 1
    journal: str  #: The journal's random id. With `seq`, it is the event's identity
    seq: int  #: A count from 1 over all sources, with no gap, across restarts
    kind: Literal["start", "end"]  #: For each person they alternate, and every start gets its end
    #: `boundary` for a real change of action. Otherwise a start is `appeared`, and an end is
    #: `lost`, `stopped` or `restart`
    reason: str
    source: str  #: The source's name
    person: str  #: A person is unique within a source, and may return
    action: str  #: The action `unknown` is motion unlike any that the model learned
    origin: str  #: `live`, `simulated` or `replay`
    #: The boundary on the source's own timeline. An end that is no boundary has the last sighting
    t: float
    #: The same instant as Unix time: `t` plus an offset fixed at the first frame, and again after
    #: the source's clock jumps
    time: float
    #: `t` of the newest frame known when this was decided. At a boundary, `seen - t` is at most
    #: the model's delay plus one source interval
    seen: float
    #: The chance that `action` is right. An end has seen the whole action, so it knows better
    #: than the start
    confidence: float
    #: The pelvis, `[x, y, z]` in metres, Z up, from the source's origin; nil if unknown, as while
    #: a camera is [out of place](camera.md#when-a-camera-goes-wrong)
    position: list[float] | None
    duration: NotRequired[float]  #: On an `end` only: how long the action lasted
    zone: str | None  #: The [zone](config.md#zones) in which the action started
    #: A random id for the start of the sink that wrote it, which tells two events apart where
    #: [a journal has gone back in time](events.md#a-journal-that-goes-back-in-time). Events
    #: stored by a release without epochs lack it
    epoch: NotRequired[str]
    #: On an `end` only: for a pick or a place, the [bin](work.md#bins) that the hand was in
    bin: NotRequired[str | None]
    #: Only where it is true: the action began while its person was out of sight, so `t` is
    #: somewhat after its real start, and `duration` is too short
    late: NotRequired[bool]
    #: Only where the joints were [lifted from 2D keypoints](keypoints.md): `estimated`. Then
    #: `position` is rough
    depth: NotRequired[str]


class StateMessage(TypedDict):
    """The provisional best guess of one person's action, after a model step."""

    source: str  #: The source's name
    person: str  #: As in an event
    action: str  #: The likeliest action so far
    confidence: float  #: The chance that `action` is right
    seen: float  #: `t` of the newest frame


class RecordHeader(TypedDict):
    """The keys that all work records have. Until it is numbered, `journal` and `seq` are blank."""

    v: int  #: 1
    journal: str  #: The journal's random id
    seq: int  #: A count from 1 over the work records of all sources, with no gap
    epoch: NotRequired[str]  #: As in an [event](events.md#actionsource)
    source: str  #: The source's name
    #: As in an event. Nil where only [arms are in view](work.md#arms-alone), under `by_station`,
    #: and for a mark that is nobody's
    person: str | None
    worker: str | None  #: That person's [badge](work.md#marks)
    origin: str  #: `live`, `simulated` or `replay`
    time: float  #: `t` as Unix time
    #: As in an event. Angles, distances and bins that are boxes then rest on a guess
    depth: NotRequired[str]


class RecordStart(TypedDict):
    """The key that every work record has from its producer. The header is added later."""

    t: float  #: When it began, on the source's own timeline


class ReachFields(RecordStart):
    """The keys of a ReachRecord that its producer knows."""

    type: Literal["reach"]
    bin: str  #: The bin's name
    hand: Literal["left", "right"]  #: The person's own left or right
    duration: float  #: How long the hand was in the bin
    #: Only where a camera looks for items: the hand took nothing there, and put nothing down. It
    #: is nil if [that could not be told](work.md#empty-reaches)
    empty: NotRequired[bool | None]
    taken: NotRequired[int]  #: Only with `empty`: how many things were seen to be taken in it
    put: NotRequired[int]  #: The same for things that were put down


class ItemFields(RecordStart):
    """The keys of an ItemRecord that its producer knows."""

    type: Literal["item"]
    change: Literal["taken", "put"]  #: Its `t` is when the thing left or met its support
    hand: Literal["left", "right"]  #: The person's own left or right
    pixel: list[float]  #: The thing's `[u, v]`, from 0 to 1 across and down the picture
    camera: str  #: Whose picture that is: the source itself, or one of a station's sensors
    position: list[float] | None  #: The thing's `[x, y, z]`, as in an event; nil if unknown
    bin: str | None  #: The [bin](work.md#bins) that it was taken from or put in
    confidence: float  #: From 0 to 1
    seen: float  #: `t` of the newest frame known when this was decided


class Visit(TypedDict):
    """One stay in a step of a procedure."""

    name: str  #: The step's name
    t: float  #: When the visit began
    duration: float  #: How long it lasted


class CycleMark(TypedDict):
    """A mark that belongs to a cycle."""

    t: float  #: When the mark came
    key: str  #: As in its `mark` record
    value: str | int | float | bool | None  #: As in its `mark` record


class CycleFields(RecordStart):
    """The keys of a CycleRecord that its producer knows."""

    type: Literal["cycle"]
    procedure: str  #: The procedure's name
    #: Every required step was seen, and the pass is not `partly_seen`. **Time only these cycles**
    complete: bool
    #: It touches a [gap](work.md#gaps), or has an `unseen` step. Its `duration` is no cycle time,
    #: and it is nobody's fault. Records stored by 0.1.0 lack it
    partly_seen: NotRequired[bool]
    #: [Several people](work.md#several-people) took its steps. Its `person` is the one who began
    #: it, and its `worker` is nil. Records stored by 0.1.0 lack it
    shared: NotRequired[bool]
    #: `finished`, or `next` where the next pass ended it. It was broken off if `lost` (its person
    #: left, or a long gap ended it), `stopped`, `restart` or `reload` (its steps changed),
    #: `timeout` (no step for the procedure's `timeout`, 600 s) or
    #: [`abandoned`](work.md#going-back-or-beginning-again)
    reason: str
    duration: float  #: From its first step's start to its last step's end
    #: Each visit to a step. An action that is taken up again within 2 s is one visit
    steps: list[Visit]
    skipped: list[str]  #: Required steps that were passed over in plain view. Each raised one alert
    #: Required steps that are missing, and may have been done out of sight. They raise no alert
    unseen: list[str]
    repeated: list[str]  #: Steps that were gone back to


class AlertFields(RecordStart):
    """The keys of an AlertRecord that its producer knows."""

    type: Literal["alert"]
    rule: str  #: A rule's or a procedure's name
    state: Literal["raised", "cleared"]  #: A clearing repeats the other keys of its raising
    text: str  #: What is wrong, in words
    cause: NotRequired[Literal["skipped", "overtime"]]  #: Only for a procedure
    step: NotRequired[str]  #: Only for a procedure: the step that was skipped or is too slow
    raised: NotRequired[float]  #: Only when cleared: the `t` of its raising
    duration: NotRequired[float]  #: Only when cleared: how long it stood
    reason: NotRequired[str]  #: Only when cleared: `resolved`, or one of a cycle's reasons


class ScoreSeconds(TypedDict):
    """How long each posture score was held."""

    reba: dict[str, float]  #: A map from a REBA score, as text, to the seconds at it
    rula: dict[str, float]  #: The same for RULA


class PostureSummary(ScoreSeconds):
    """The postures in some span of time."""

    duration: float  #: The seconds that it covers
    bent: float  #: The seconds with the trunk over 20° forwards
    #: The same `reba` and `rula` with hidden parts at their best; absent if that changes nothing
    least: NotRequired[ScoreSeconds]


class StepPosture(PostureSummary):
    """The postures while one step of a procedure was under way."""

    procedure: str  #: The procedure's name
    step: str  #: The step's name


class PostureFields(RecordStart, PostureSummary):
    """The keys of a PostureRecord that its producer knows."""

    type: Literal["posture"]
    worst: float | None  #: The `t` of the highest REBA
    bends: list[list[float]]  #: Each spell of `bent`, as its seconds after `t` and its length
    steps: list[StepPosture]  #: The same figures for each step that was under way
    #: Maps what was left out or unseen to what was taken in its place: `load`, `grip`, `wrist`,
    #: `activity`, `vertical` (no tilt is given), `depth` (from 2D keypoints), and each part that
    #: was hidden, with for how long
    assumed: dict[str, str]


class HandPosition(TypedDict):
    """The point between the hands at one end of a lift, as the NIOSH equation measures it."""

    horizontal: float  #: Metres from between the ankles
    vertical: float  #: Metres from the floor
    twist: float  #: Degrees to either side of straight ahead


class LiftLimit(TypedDict):
    """What the NIOSH equation says of a lift."""

    #: The recommended weight limit in kg. It is 0 beyond the equation's limits (0.63 m out, 1.75 m
    #: up, 135° turned, or too often), and otherwise nil if an end was unseen
    rwl: float | None
    #: Only where `rwl` is nil: the limit if the unseen part were ideal. A heavier load is
    #: certainly over the limit. Records stored by 0.1.0 lack it
    rwl_at_most: NotRequired[float]
    load_kg: float | None  #: The load, if it is known
    #: Only where the load is known: its ratio to `rwl`, so over 1 is too heavy. It is nil where
    #: `rwl` is 0 or nil
    index: NotRequired[float | None]


class LiftFields(RecordStart, LiftLimit):
    """The keys of a LiftRecord that its producer knows."""

    type: Literal["lift"]
    duration: float  #: From the pick's start to the place's end
    origin_hands: HandPosition | None  #: The hands at the pick; nil if that end was unseen
    destination_hands: HandPosition | None  #: The same at the place
    #: The frequency that the limit rests on. Records stored by 0.1.0 lack it
    lifts_per_minute: NotRequired[float]
    #: The duration of lifting that the limit rests on. Records stored by 0.1.0 lack it
    hours: NotRequired[float]
    #: Maps what was left out or unseen to what was taken in its place. `legs`, `arms` or `body`
    #: says what was unseen, and `pivot` that the feet turned
    assumed: dict[str, str]


class MarkFields(RecordStart):
    """The keys of a MarkRecord that its producer knows."""

    type: Literal["mark"]
    key: str  #: What kind of mark it is. [Some keys](work.md#marks) have a meaning to `edge`
    value: str | int | float | bool | None  #: What the other system sent


class ReachRecord(RecordHeader, ReachFields):
    """A hand's stay in a bin, sent once the hand has left it."""


class ItemRecord(RecordHeader, ItemFields):
    """A thing that was taken or put down, sent once a camera has seen that."""


class CycleRecord(RecordHeader, CycleFields):
    """One pass through a procedure, sent when the pass ends."""

    marks: list[CycleMark]  #: The [marks](work.md#marks) that belong to it


class AlertRecord(RecordHeader, AlertFields):
    """A broken rule or procedure, sent when the alert is raised and again when it is cleared."""


class PostureRecord(RecordHeader, PostureFields):
    """A person's posture scores, sent for each minute in view and when they are lost from sight."""


class LiftRecord(RecordHeader, LiftFields):
    """A pick and the same person's next place, sent after the place."""


class MarkRecord(RecordHeader, MarkFields):
    """A badge, an order or a scan, sent when another system sends one."""


class ModelStatus(TypedDict):
    """The action model in use."""

    name: str  #: The name on its card
    actions: list[str]  #: The actions that it knows
    rate: float  #: Its steps a second
    window: float  #: The seconds of the past that it sees
    delay: float  #: How long after a boundary its event is known
    look_ahead: float  #: The seconds by which `scores` describe an earlier pose
    runtime: str | None  #: The runtime in use, once it is chosen


class SourceStatus(TypedDict):
    """Whether a source can see, so that a blind sensor never looks like an idle worker."""

    state: str  #: `ok`, `no_signal` or [`degraded`](events.md#degraded-sources)
    why: str | None  #: Why it is not `ok`
    since: float | None  #: Unless it is `ok`, the Unix time at which that state began
    people: int  #: How many people are in view
    origin: str  #: `live`, `simulated` or `replay`
    malformed: int  #: A count of the input that was refused
    clock_jumps: int  #: A count of the jumps of its clock
    alerts: NotRequired[int]  #: How many alerts are raised. A station's sensor lacks it
    station: NotRequired[str]  #: Only for a sensor of a [station](stations.md): that station


class NodeStatus(TypedDict):
    """One process of the pipeline."""

    pid: int  #: Its process id
    restarts: int  #: How often it has been restarted
    frames: int  #: A count of the frames that came to it
    dropped: int  #: A count of the frames that it dropped
    latency: float  #: A running mean of the seconds that a packet spends there


class RecordingStatus(TypedDict):
    """The recorder."""

    state: Literal["recording", "stopped"]  #: Whether it is writing
    why: str | None  #: Why it has stopped
    file: str | None  #: The name of the file that it writes
    dropped: int  #: A count of what it could not record
    blur_error: str | None  #: Why pictures are being blurred whole


class MqttStatus(TypedDict):
    """The forwarding to an MQTT broker."""

    state: Literal["connected", "disconnected"]  #: Neither changes `ready`
    why: str | None  #: Why it is disconnected
    seq: int  #: The broker has acknowledged all live events up to here
    work_seq: int  #: The same for the work stream
    missed: int  #: Events that retention or damage removed before their turn
    work_missed: int  #: The same for the work stream
    rewinds: int  #: Times that the journal was found to have gone back in time


class JournalStatus(TypedDict):
    """The keys of `status` that describe the journal."""

    journal: str  #: The journal's id
    last_seq: int  #: The newest event's `seq`, for noticing what was missed
    epoch: str  #: The epoch of events from now on
    last_epoch: str  #: The epoch of the event `last_seq`
    work_last_seq: int  #: As `last_seq`, for the work stream
    work_last_epoch: str  #: As `last_epoch`, for the work stream
    journal_error: str | None  #: Why commits fail
    journal_damage: str | None  #: What has been found damaged in a part that commits do not need


class StatusMessage(JournalStatus):
    """The health of a whole pipeline."""

    ready: bool  #: Every node is up and events can be committed. A source may still be silent
    reloads: int  #: How many [reloads](operating.md#edge-reload) it has taken up
    catch_up_port: int | None  #: The port for [fetching what was missed](events.md#catching-up)
    model: ModelStatus  #: The action model in use
    sources: dict[str, SourceStatus]  #: For each source's name
    nodes: dict[str, NodeStatus]  #: For `capture/SOURCE`, `preprocess`, `inference` and `sink`
    recording: RecordingStatus | None  #: Nil unless it [records](recording.md)
    mqtt: MqttStatus | None  #: Nil unless it [forwards](deployment.md#mqtt)


Record = (
    ReachRecord | ItemRecord | CycleRecord | AlertRecord | PostureRecord | LiftRecord | MarkRecord
)
RECORD_TYPES: dict[str, type] = {
    get_args(get_type_hints(record)["type"])[0]: record for record in get_args(Record)
}

ESTIMATED = "estimated"  # the `depth` of a source whose joints are lifted
NORMAL_ENDINGS = ("finished", "next")  # the reasons of a cycle that was not broken off


def is_partly_seen(cycle: CycleFields) -> bool:
    """Whether a cycle touches a gap. One that 0.1.0 stored says so only by `unseen`."""
    return bool(cycle.get("partly_seen") or cycle.get("unseen"))


class DeclaredField(NamedTuple):
    """One key of a message."""

    name: str
    type: Any  # its annotation, without NotRequired
    required: bool  # every such message has the key, even one that an older release stored
    meaning: str  # Markdown


@cache
def fields_of(message: Any) -> tuple[DeclaredField, ...]:
    """The keys of one of the TypedDicts above, with those of its bases first."""
    meanings = _meanings(message)
    return tuple(
        DeclaredField(name, hint, name in message.__required_keys__, meanings.get(name, ""))
        for name, hint in get_type_hints(message).items()
    )


def _meanings(message: Any) -> dict[str, str]:
    """The text of the `#:` comments above or beside each key of a TypedDict and its bases."""
    meanings: dict[str, str] = {}
    for base in filter(is_typeddict, message.__orig_bases__):
        meanings |= _meanings(base)
    source = inspect.getsource(inspect.getmodule(message) or message)
    body = source.partition(f"\nclass {message.__name__}(")[2].partition("\n\n\n")[0]
    for lines, name in re.findall(r"^((?: +#: .*\n)* +(\w+): .*)", body, re.MULTILINE):
        meanings[name] = " ".join(re.findall("#: (.*)", lines))
    return meanings


if TYPE_CHECKING:  # a type checker cannot run the code below, so it reads a stub that is generated
    from engines.event_fields import EventFields
else:
    _DEFAULTS = dict.fromkeys(["duration", "zone", "bin", "depth"]) | {"epoch": "", "late": False}
    EventFields = make_dataclass(
        "EventFields",
        [
            (name, hint, _DEFAULTS[name]) if name in _DEFAULTS else (name, hint)
            for name, hint in get_type_hints(EventMessage).items()
        ],
        frozen=True,
    )


@dataclass(frozen=True)
class Event(EventFields):
    """A person's action starts or ends. Its attributes are the keys of `EventMessage`.

    >>> edge.analyze(edge.sample_joints(seconds=5)).events[0].kind
    'start'
    """

    @property
    def is_counted(self) -> bool:
        """True for just one event of each action that was seen to begin."""
        return self.kind == "start" and self.reason == "boundary"

    @staticmethod
    def from_message(message: Mapping[str, Any]) -> "Event":
        """Makes an event of a published message, without the keys that this version lacks."""
        return Event(**{key: message[key] for key in Event.__match_args__ if key in message})

    def to_message(self) -> EventMessage:
        """The event as it is published."""
        message = vars(self).copy()
        if self.kind != "end":
            del message["duration"], message["bin"]
        if not self.late:
            del message["late"]
        if not self.depth:
            del message["depth"]
        return cast(EventMessage, message)


class WorkRecord(dict[str, Any]):
    """A work record as a subscriber gets it. Its keys can also be read as attributes.

    >>> edge.WorkRecord(type="mark", key="order").key
    'order'
    """

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"this {self.get('type')} record has no {key!r}") from None
