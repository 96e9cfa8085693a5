"""Draws a pipeline's messages in Rerun."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import rerun as rr
from PIL import Image

from calibration.camera import Intrinsics, Mounting
from calibration.poses import STANDARD
from calibration.skeleton import BONES
from edge.display import item_notes, printable
from edge.view.feed import Message
from edge.view.handling_scene import HandlingScene
from edge.view.layout import Who, layout, path, set_time
from edge.view.palette import colours, rgb
from engines.dest.card import UNKNOWN
from engines.records import EventMessage, ItemRecord, Record, StateMessage
from engines.work.site import Site

NAMED_BONES = [(STANDARD[parent], STANDARD[joint]) for parent, joint in BONES]
MIN_REDRAW_S = 1 / 35  # from one drawing of a person to the next
GONE_AFTER_S = 2.0
MAX_LAG_S, MAX_GAP_S = 5.0, 3600.0  # behind the wall clock, or between frames; more is a clock jump
LABEL_MARGIN_M = (0, 0, 0.4)  # around a body, since the pane is fitted to all that is drawn
MAX_TABS = 8
MIN_AXIS_VALUE = 96  # of 255, from which a pixel is drawn as part of the medial axis
LABEL_COLOUR = 224, 36, 154  # like no action, and readable in both the light and the dark theme
AXIS_COLOUR, WHITE = (255, 60, 60), (255, 255, 255)


@dataclass
class Room:
    """What is drawn of one source. Each has its own timeline, so all are drawn at Unix time."""

    offset: float = -math.inf
    seen: float = -math.inf
    drawn: dict[str, float] = field(default_factory=dict)  # when each person last was
    appeared: dict[str, float] = field(default_factory=dict)  # when each of those first was
    people: dict[str, Message] = field(default_factory=dict)  # in the newest frame

    def to_unix(self, seen: float, unix: float) -> float:
        if (
            seen + self.offset < unix - MAX_LAG_S
            or not -GONE_AFTER_S < seen - self.seen < MAX_GAP_S
        ):
            self.offset = unix - seen
        self.seen = seen
        return seen + self.offset


class ViewerScene:
    """The rooms, people, scores, events and items that the viewer shows."""

    def __init__(self, stream: rr.RecordingStream, site: Site | None = None) -> None:
        """The bins that are drawn are those of `site`, or without one a recording's own."""
        self._stream, self._site, self._handling = stream, site, HandlingScene(stream)
        self._rooms: dict[str, Room] = {}
        self._cameras: dict[str, Intrinsics] = {}
        self._colours: dict[str, Sequence[int]] = {}
        self._actions: dict[Who, str] = {}
        self._tabs: list[Who] = []
        self._laid_out: tuple[int, ...] = ()
        self._look_ahead = 0.0  # seconds from a pose to the scores that describe it
        self._notice: str | None = None

    def take(self, family: str, message: Message, unix: float) -> None:
        """Draws a message. `family` is its topic's first word, and `unix` is when it was sent."""
        if family == "status":
            self._status(message)
        elif room := self._rooms.get(message["source"]):
            getattr(self, f"_{family}")(room, message, unix)

    def show_notice(self, notice: str, unix: float) -> None:
        """Writes a line above the panes."""
        if notice != self._notice:
            self._notice = notice
            set_time(self._stream, unix)
            self._stream.log("notice", rr.TextDocument(notice))

    def remove_everyone(self) -> None:
        """Removes everyone, for when the pipeline has stopped."""
        for source, room in self._rooms.items():
            for person in list(room.drawn):
                self._remove(room, (source, person))
            if math.isfinite(at := room.seen + room.offset + MIN_REDRAW_S):
                self._handling.draw_hands(source, (), at)

    def lay_out(self) -> None:
        """Arranges the panes, but only if there is a new one, since it undoes the user's layout."""
        live, videos = bool(self._notice), self._handling.panes
        sizes = len(self._rooms), len(self._cameras), len(videos), len(self._tabs), live
        if (self._rooms or live) and self._laid_out != sizes:
            self._laid_out = sizes
            self._stream.send_blueprint(
                layout(self._rooms, self._cameras, videos, self._tabs, live=live)
            )

    def _status(self, status: Message) -> None:
        self._handling.site = self._site or status.get("site")
        self._look_ahead = status["model"]["look_ahead"]
        palette = colours([*status["model"]["actions"], UNKNOWN])
        self._colours |= {action: rgb(colour) for action, colour in palette.items()}
        for source in (name for name in status["sources"] if name not in self._rooms):
            self._rooms[source] = Room()
            self._stream.log(path("room", source), rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)

    def _joints(self, room: Room, message: Message, unix: float) -> None:
        source, room.people = message["source"], message["people"]
        for person, pose in room.people.items():
            at = room.to_unix(pose["seen"], unix)
            if person not in room.drawn:
                self._add_plots((source, person))
                room.appeared[person] = at
            elif "scores" not in pose and 0 <= at - room.drawn[person] < MIN_REDRAW_S:
                continue
            room.drawn[person], joints = at, pose["joints"]
            self._draw((source, person), at, joints)
            described = at - self._look_ahead
            if (scores := pose.get("scores")) and described > room.appeared[person] - MIN_REDRAW_S:
                set_time(self._stream, described)
                values = rr.Scalars([scores.get(action, 0) for action in self._colours])
                self._stream.log(path("scores", source, person), values)
        hands = message.get("hands", ())
        hands_at = room.to_unix(hands[0]["seen"], unix) if hands else None
        now = max(room.seen + room.offset, unix)
        self._handling.draw_hands(source, hands, now if hands_at is None else hands_at)
        for person in [p for p, at in room.drawn.items() if now - at > GONE_AFTER_S]:
            self._remove(room, (source, person))

    def _state(self, room: Room, state: StateMessage, unix: float) -> None:
        """Starts the action of someone whose start event came before the viewer did."""
        who = state["source"], state["person"]
        if who not in self._actions and state["person"] in room.drawn:
            self._begin(who, room.drawn[state["person"]], state["action"])

    def _action(self, room: Room, event: EventMessage, unix: float) -> None:
        who, at = (event["source"], event["person"]), event["t"] + room.offset
        if event["reason"] == "restart" or not math.isfinite(at):  # of a timeline that we lack
            at = event["time"]
        set_time(self._stream, at)
        self._stream.log("events", rr.TextLog(_describe(event)))
        if event["kind"] == "start":
            self._begin(who, at, event["action"])
        elif event["reason"] != "boundary":
            self._remove(room, who)

    def _work(self, room: Room, record: Record, unix: float) -> None:
        if record["type"] == "item":
            at = record["t"] + room.offset if math.isfinite(room.offset) else record["time"]
            self._handling.draw_item(record, at)
            self._stream.log("events", rr.TextLog(_describe_item(record)))

    def _depth(self, room: Room, picture: Message, unix: float) -> None:
        image = np.frombuffer(picture["data"], "<u2").reshape(picture["height"], picture["width"])
        depth = rr.DepthImage(image, meter=1000, colormap="viridis")
        self._stream.log(f"{self._draw_camera(room, picture, unix)}/depth", depth)

    def _axis(self, room: Room, picture: Message, unix: float) -> None:
        values = np.frombuffer(picture["data"], np.uint8).reshape(-1, picture["width"])
        pixels = np.argwhere(values >= MIN_AXIS_VALUE)[:, ::-1] + 0.5
        points = rr.Points2D(pixels, colors=AXIS_COLOUR, radii=0.6, draw_order=40)
        self._stream.log(f"{self._draw_camera(room, picture, unix)}/axis", points)

    def _colour(self, room: Room, message: Message, unix: float) -> None:
        source, (t, colour, _, joints) = message["source"], message["picture"]
        image, jpeg, at = Image.fromarray(colour), io.BytesIO(), room.to_unix(t, unix)
        image = image.resize(self._handling.add_pane(source, image.size, at), reducing_gap=2)
        image.save(jpeg, "JPEG")
        bones = joints[:, BONES].reshape(-1, 2, 2)
        bones = (bones[np.isfinite(bones).all(axis=(1, 2))] + 0.5) * image.width / colour.shape[1]
        set_time(self._stream, at)
        self._stream.log(
            path("colour", source),
            rr.EncodedImage(contents=jpeg.getvalue(), media_type="image/jpeg"),
        )
        self._stream.log(path("colour", source, "bones"), rr.LineStrips2D(bones, colors=WHITE))

    def _draw_camera(self, room: Room, picture: Message, unix: float) -> str:
        """Draws the camera and the joints as it sees them. Returns its entity."""
        source, mounting = picture["source"], Mounting(**picture["mounting"])
        camera = Intrinsics(*(picture[key] for key in Intrinsics.__match_args__))
        entity = path("room", source, "camera")
        if self._cameras.get(source) != camera:
            self._cameras[source] = camera
            lens = rr.Pinhole(
                resolution=(camera.width, camera.height),
                focal_length=(camera.fx, camera.fy),
                principal_point=(camera.cx + 0.5, camera.cy + 0.5),  # Rerun counts from the corner
                image_plane_distance=0.2,
            )
            transform = rr.Transform3D(
                translation=(0, 0, mounting.height), mat3x3=mounting.rotation
            )
            self._stream.log(entity, lens, transform, static=True)
        set_time(self._stream, room.to_unix(picture["seen"], unix))
        joints = [xyz for person in room.people.values() for xyz in person["joints"].values()]
        pixels = camera.project(mounting.to_camera(np.reshape(joints, (-1, 3)))) + 0.5
        points = rr.Points2D(pixels, colors=WHITE, radii=1.6, draw_order=50)
        self._stream.log(f"{entity}/joints", points)
        return entity

    def _add_plots(self, who: Who) -> None:
        names, tints = list(self._colours), list(self._colours.values())
        lines = rr.SeriesLines(names=names, colors=tints, widths=2)
        self._stream.log(path("scores", *who), lines, static=True)
        lanes = rr.StateConfiguration(values=names, colors=tints)
        self._stream.log(path("actions", *who), lanes, static=True)
        if len(self._tabs) < MAX_TABS and who not in self._tabs:
            self._tabs.append(who)

    def _draw(self, who: Who, at: float, joints: dict[str, Any]) -> None:
        bones = [(joints[a], joints[b]) for a, b in NAMED_BONES if a in joints and b in joints]
        # A label stands midway between its points, so it is in the pane whenever the body is.
        xyz = np.reshape(list(joints.values()), (-1, 3))
        label = (
            [xyz.min(axis=0) - LABEL_MARGIN_M, xyz.max(axis=0) + LABEL_MARGIN_M] if joints else []
        )
        set_time(self._stream, at)
        self._stream.log(
            _body(who),
            rr.LineStrips3D(np.reshape(bones, (-1, 2, 3)), radii=0.022),
            rr.Points3D(list(joints.values()), radii=[_radius(name) for name in joints]),
        )
        self._stream.log(f"{_body(who)}/label", rr.Points3D(label, radii=0))

    def _begin(self, who: Who, at: float, action: str) -> None:
        """Colours and labels a person from `at` on, also in joints that were drawn already."""
        self._actions[who], colour = action, self._colours.get(action, WHITE)
        set_time(self._stream, at)
        self._stream.log(path("actions", *who), rr.StateChange(state=action))
        tinted = (kind.from_fields(colors=[colour]) for kind in (rr.LineStrips3D, rr.Points3D))
        self._stream.log(_body(who), *tinted)
        label = rr.Points3D.from_fields(
            labels=[printable(f"{who[1]}: {action}")], colors=[LABEL_COLOUR]
        )
        self._stream.log(f"{_body(who)}/label", label)

    def _remove(self, room: Room, who: Who) -> None:
        self._actions.pop(who, None)
        if (at := room.drawn.pop(who[1], None)) is not None:
            del room.appeared[who[1]]
            self._draw(who, at + MIN_REDRAW_S, {})
            self._stream.log(path("actions", *who), rr.StateChange(state=""))
            self._stream.log(path("scores", *who), rr.Clear(recursive=False))


def _describe(event: EventMessage) -> str:
    notes = [f"{event['duration']:.1f} s"] if event["kind"] == "end" else []
    notes += [event["reason"]] * (event["reason"] != "boundary")
    notes += [f"{event['source']}/{event['person']}"]
    return printable(f"{event['kind']} {event['action']}, {', '.join(notes)}")


def _describe_item(item: ItemRecord) -> str:
    who = "/".join(filter(None, (item["source"], item["person"])))
    return printable(", ".join([f"item {item['change']}", *item_notes(item), who]))


def _body(who: Who) -> str:
    return path("room", who[0], "people", who[1])


def _radius(joint: str) -> float:
    return 0.09 if joint == "head" else 0.035
