"""Tells which of each sensor's people are the same person, and gives each a lasting number."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from engines.fusion.body import BodyView, FusedBody, ViewName, centre_of
from engines.fusion.geometry import ALIKE, discounted, length, unlike

NEAR, PACE = 0.6, 0.7  # a match lies within NEAR metres of the forecast, plus PACE a second unseen
LOYALTY = 0.3  # metres in favour of the match that a sensor's own name for someone suggests
ONE_PLACE = 0.35  # metres within which two people, who share no sensor, are one
PROVEN_AFTER = 0.4  # seconds before someone whom only one sensor sees joins others
FORECAST = 2.0  # seconds for which someone out of sight is known by their place
REMEMBERED = 60.0  # seconds for which they are known by a sensor's name for them
GLITCH = 0.5  # seconds for which a view that has leapt away is ignored, whatever it shows
FASTEST = 5.0  # metres a second: what is faster is a tracker's leap
MOST_TRACKS = 1024


@dataclass
class _Link:
    person: str  # the sensor's name for them
    seen: float
    agreed: float  # when that view was last where the person is, or in their posture


class StationTrack:
    """One person, and the sensors' names for them."""

    def __init__(self, t: float, seen: BodyView) -> None:
        self.number = 0  # until proven
        self.first = self.last = t
        self.body, self.links = FusedBody(), dict[int, _Link]()
        self.views: list[BodyView] = []  # at this instant
        self.centre, self.doubt, self._velocity = seen.centre, seen.doubt, np.zeros(3)

    def gap(self, t: float, seen: BodyView) -> float:
        """Metres from where the person should be."""
        seen = self.body.to_scale(seen)
        forecast = self.centre + self._velocity * min(t - self.last, 0.5)
        return float(length(discounted(seen.centre - forecast, seen.doubt, self.doubt)))

    def knows(self, seen: BodyView) -> _Link | None:
        link = self.links.get(seen.sensor)
        return link if link and link.person == seen.person else None

    def take(self, t: float, seen: BodyView) -> None:
        self.views.append(seen)
        self.links[seen.sensor] = _Link(seen.person, t, t)

    def update(self, t: float) -> None:
        self.body.see(t, self.views)
        centre, elapsed = centre_of(self.body.xyz), t - self.last
        if elapsed > 0 and length(velocity := (centre - self.centre) / elapsed) < FASTEST:
            self._velocity += min(elapsed / 0.4, 1.0) * (velocity - self._velocity)
        self.centre, self.last = centre, t
        self.doubt = self.views[0].doubt * (len(self.views) == 1)


class Matcher:
    """Shares out each instant's detections among the people of the instants before."""

    def __init__(self, sensors: int) -> None:
        self._tracks: list[StationTrack] = []  # the oldest first
        self._numbered = 0
        self.leapt = [-math.inf] * sensors  # when each last saw someone away from the others' view

    @property
    def people(self) -> Iterator[list[ViewName]]:
        """The names of each person's views, whether or not those agree just now."""
        return ([(n, link.person) for n, link in track.links.items()] for track in self._tracks)

    def is_empty(self, t: float) -> bool:
        """Whether nobody has been in sight of late."""
        return not any(track.number and t - track.last < GLITCH for track in self._tracks)

    def follow(self, t: float, sensors: Sequence[Sequence[BodyView]]) -> list[StationTrack]:
        """Those in sight, with their bodies brought up to `t`."""
        self._tracks = [
            track
            for track in self._tracks[-MOST_TRACKS:]
            if t - track.last <= (REMEMBERED if track.number else PROVEN_AFTER)
        ]
        for track in self._tracks:
            track.views = []
        unmatched = [self._match(t, people, self._tracks) for people in sensors]
        known = len(self._tracks)
        for people in unmatched:
            strangers = [seen for seen in people if not self._is_stray(t, seen)]
            for seen in self._match(t, strangers, self._tracks[known:]):
                self._tracks.append(track := StationTrack(t, seen))
                track.take(t, seen)
        self._merge(t)

        alone = self.is_empty(t)
        in_sight = [track for track in self._tracks if track.views]
        for track in in_sight:
            track.update(t)
            proven = alone or len(track.views) > 1 or t - track.first >= PROVEN_AFTER
            if proven and not track.number:
                track.number = self._numbered = self._numbered + 1
        return [track for track in in_sight if track.number]

    def _match(
        self, t: float, people: Sequence[BodyView], among: Sequence[StationTrack]
    ) -> list[BodyView]:
        """Returns those of one sensor's `people` who are near nobody."""
        tracks = [track for track in among if t - track.last <= FORECAST]
        if not people or not tracks:
            return list(people)
        gaps = np.array([[track.gap(t, seen) for track in tracks] for seen in people])
        linked = np.array([[bool(track.knows(seen)) for track in tracks] for seen in people])
        unseen = np.array([t - track.last for track in tracks])
        allowed = gaps < NEAR + PACE * unseen
        costs = np.where(allowed, gaps + 0.2 * unseen - LOYALTY * linked, 2 * FORECAST)
        pairs = {r: c for r, c in zip(*linear_sum_assignment(costs), strict=True) if allowed[r, c]}
        for row, column in pairs.items():
            if not linked[row, column]:
                self._unlink(people[row])
            tracks[column].take(t, people[row])
        return [seen for row, seen in enumerate(people) if row not in pairs]

    def _is_stray(self, t: float, seen: BodyView) -> bool:
        """Whether this is someone known, in the wrong place. Their sensor's word counts, if no
        other sees them move. Otherwise it has a glitch, is stuck or was knocked, and the view is
        rejected.
        """
        for track in self._tracks:
            if not (link := track.knows(seen)):
                continue
            if not seen.frozen and link.agreed < t - GLITCH:  # it is back, and the others stuck
                track.views = [view for view in track.views if not view.frozen]
            if not track.views or apart(seen, track.views[0]) < NEAR:
                track.take(t, seen)
                return True
            if seen.frozen:
                return True
            if t - link.seen <= GLITCH:
                link.seen = self.leapt[seen.sensor] = t
                if unlike(seen.xyz, track.views[0].xyz) < ALIKE:
                    link.agreed = t
                if t - link.agreed <= 2 * GLITCH:
                    return True
        self._unlink(seen)
        return False

    def _unlink(self, seen: BodyView) -> None:
        for track in self._tracks:
            if track.knows(seen):
                del track.links[seen.sensor]

    def _merge(self, t: float) -> None:
        for older, newer in combinations([track for track in self._tracks if track.views], 2):
            sensors = [seen.sensor for seen in (*older.views, *newer.views)]
            disjoint = older.views and newer.views and len(set(sensors)) == len(sensors)
            if disjoint and all(older.gap(t, seen) < ONE_PLACE for seen in newer.views):
                for seen in newer.views:
                    older.take(t, seen)
                newer.views = []
                self._tracks.remove(newer)


def apart(one: BodyView, other: BodyView) -> float:
    return float(length(discounted(one.centre - other.centre, one.doubt, other.doubt)))
