"""Tracks a station's people: matches each sensor's views to them, and gives each a number."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count
from typing import NamedTuple

from engines.fusion.body import BodyView, FusedBody, ViewName, torso_centre
from engines.fusion.geometry import length, same_posture, whitened
from engines.tracking.tracks import MAX_UNSEEN_S, Track, assign

# Costs in metres: for each second unseen, for a track with this sensor's name, and for no match.
UNSEEN_COST, LINKED_COST, UNMATCHED_COST = 0.2, -0.3, 4.0
MAX_MERGE_DISTANCE_M = 0.35  # nearer tracks that share no sensor are one person
CONFIRM_AFTER_S = 0.4  # before someone whom only one sensor sees gets a number, if others have one
MAX_LINK_AGE_S = 60.0  # for which someone out of sight is still known by a sensor's name for them
MAX_GLITCH_S = 0.5  # for which a view that has jumped away is ignored, whatever it shows
MAX_SPEED = 5.0  # metres a second: anything faster is a tracker's jump
VELOCITY_SMOOTHING_S = 0.4
MAX_TRACKS = 1024


@dataclass
class _Link:
    person: str  # the sensor's name for the person
    last_seen: float
    last_agreed: float  # when that view was last where the person is, or in their posture


class Identity(NamedTuple):
    """Who one of a sensor's people is in the station."""

    person: str
    is_mirrored: bool  # whether the sensor now takes their left for their right


class StationTrack(Track[BodyView]):
    """One person's fused body, and each sensor's name for them."""

    MAX_PREDICTION_S = 0.5

    def __init__(self, t: float, view: BodyView) -> None:
        super().__init__(t, view.centre)
        self.body, self.links = FusedBody(), dict[int, _Link]()
        self.views: list[BodyView] = []  # at this instant
        self._uncertainty = view.uncertainty

    def distance(self, t: float, view: BodyView) -> float:
        """Returns the metres from the person's predicted position to the view."""
        view = self.body.to_scale(view)
        difference = view.centre - (self.position + self.predicted_shift(t))
        return float(length(whitened(difference, view.uncertainty, self._uncertainty)))

    def association_cost(self, t: float, detection: BodyView) -> float:
        distance, linked = self.distance(t, detection), bool(self.link_to(detection))
        cost = distance + UNSEEN_COST * (t - self.last_seen) + LINKED_COST * linked
        return cost if distance < self.gate(t) else math.inf

    def link_to(self, view: BodyView) -> _Link | None:
        link = self.links.get(view.sensor)
        return link if link and link.person == view.person else None

    def add(self, t: float, view: BodyView) -> None:
        self.views.append(view)
        self.links[view.sensor] = _Link(view.person, t, t)

    def update(self, t: float) -> None:
        """Fuses this instant's views into the body."""
        self.body.update(t, self.views)
        centre, elapsed = torso_centre(self.body.xyz), t - self.last_seen
        is_plausible = length(centre - self.position) < MAX_SPEED * elapsed
        self.move_to(t, centre, min(elapsed / VELOCITY_SMOOTHING_S, 1.0) if is_plausible else 0.0)
        self._uncertainty = self.views[0].uncertainty * (len(self.views) == 1)


class StationTracker:
    """Matches each instant's views, one sensor after another, to the station's tracks."""

    def __init__(self, sensors: int) -> None:
        self._tracks: list[StationTrack] = []  # the oldest first
        self._numbers = count(1)
        self.last_jumps = [-math.inf] * sensors  # when each last saw someone away from the others

    @property
    def people(self) -> Iterator[list[ViewName]]:
        """The names of each person's views, whether or not those agree just now."""
        return ([(n, link.person) for n, link in track.links.items()] for track in self._tracks)

    def identify(self, sensor: int, person: str) -> Identity | None:
        """Who a sensor's person is, in sight or not. None if they have no number here."""
        for track in self._tracks:
            if track.number and (link := track.links.get(sensor)) and link.person == person:
                views = (view for view in track.views if view.sensor == sensor)
                return Identity(str(track.number), any(map(track.body.is_mirrored_in, views)))
        return None

    def is_empty(self, t: float) -> bool:
        """Whether no confirmed person has been seen in the last MAX_GLITCH_S."""
        return not any(one.number and t - one.last_seen < MAX_GLITCH_S for one in self._tracks)

    def update(self, t: float, sensors: Sequence[Sequence[BodyView]]) -> list[StationTrack]:
        """Returns the confirmed tracks that are in sight, with their bodies brought up to `t`."""
        self._tracks = [
            track
            for track in self._tracks[-MAX_TRACKS:]
            if t - track.last_seen <= (MAX_LINK_AGE_S if track.number else CONFIRM_AFTER_S)
        ]
        for track in self._tracks:
            track.views = []
        unmatched = [self._match(t, views, self._tracks) for views in sensors]
        known = len(self._tracks)
        for views in unmatched:
            newcomers = [view for view in views if not self._match_by_name(t, view)]
            for view in self._match(t, newcomers, self._tracks[known:]):
                self._tracks.append(track := StationTrack(t, view))
                track.add(t, view)
        self._merge(t)

        was_empty = self.is_empty(t)
        in_sight = [track for track in self._tracks if track.views]
        for track in in_sight:
            track.update(t)
            if was_empty or len(track.views) > 1 or t - track.first_seen >= CONFIRM_AFTER_S:
                track.number = track.number or next(self._numbers)
        return [track for track in in_sight if track.number]

    def _match(
        self, t: float, views: Sequence[BodyView], tracks: Sequence[StationTrack]
    ) -> list[BodyView]:
        """Adds one sensor's views to the tracks that they match, and returns the other views."""
        recent = [track for track in tracks if t - track.last_seen <= MAX_UNSEEN_S]
        matches = assign(t, views, recent, UNMATCHED_COST)
        for index, track in matches.items():
            if not track.link_to(views[index]):
                self._unlink(views[index])
            track.add(t, views[index])
        return [view for index, view in enumerate(views) if index not in matches]

    def _match_by_name(self, t: float, view: BodyView) -> bool:
        """Returns whether a view outside every gate is of a known person, by its sensor's name.

        The view joins that person's track, unless another sensor sees them move elsewhere. Then
        its own sensor has a glitch, is stuck or was moved, and the view is dropped.
        """
        for track in self._tracks:
            if not (link := track.link_to(view)):
                continue
            if not view.frozen and link.last_agreed < t - MAX_GLITCH_S:
                track.views = [one for one in track.views if not one.frozen]  # the stuck ones
            if not track.views or view.is_near(track.views[0]):
                track.add(t, view)
                return True
            if view.frozen:
                return True
            if t - link.last_seen <= MAX_GLITCH_S:
                link.last_seen = self.last_jumps[view.sensor] = t
                if same_posture(view.xyz, track.views[0].xyz):
                    link.last_agreed = t
                if t - link.last_agreed <= 2 * MAX_GLITCH_S:
                    return True
        self._unlink(view)
        return False

    def _unlink(self, view: BodyView) -> None:
        for track in self._tracks:
            if track.link_to(view):
                del track.links[view.sensor]

    def _merge(self, t: float) -> None:
        """Joins the tracks that are in one place and share no sensor. The older one stays."""
        for older, newer in combinations([track for track in self._tracks if track.views], 2):
            sensors = [view.sensor for view in (*older.views, *newer.views)]
            disjoint = older.views and newer.views and len(set(sensors)) == len(sensors)
            if disjoint and all(older.distance(t, v) < MAX_MERGE_DISTANCE_M for v in newer.views):
                for view in newer.views:
                    older.add(t, view)
                newer.views = []
                self._tracks.remove(newer)
