"""Holds a station's first instants until its calibration's unit and frame are known."""

import logging
from collections.abc import Sequence

from calibration.placement import Rig
from engines.fusion.alignment.survey import Alignment, Finding, RigSurvey
from engines.fusion.body import Instant, Views

log = logging.getLogger(__name__)

MAX_LIVE_HOLD_S, MAX_RECORDED_HOLD_S = 2.0, 20.0  # on the station's timeline
MAX_USUAL_SPAN_M = 8.0  # between sensors: a greater number may be feet, or a board's squares
AS_STATED = Finding(Alignment(), is_confirmed=True, is_level=True, is_final=True)
ESTIMATED = (
    "that is estimated anew at each start, so zones and bins may shift a little: store it with "
    "'edge calibrate --config FILE --station NAME --out FILE'"
)


class Aligner:
    """Takes views that were placed by a rig as its file has it, and gives them in metres, Z up.

    Instants are held for a limited time, and live ones only if the people contradict what the file
    alone suggests. The frame then changes if it proves wrong, and once more when the survey ends.
    """

    def __init__(self, names: Sequence[str], rig: Rig, *, live: bool) -> None:
        self._names, self._stated, self._live = ", ".join(names), rig, live
        self._survey = RigSurvey(rig) if rig.unknown and rig.span else None
        self._finding = self._survey.finding() if self._survey else AS_STATED
        self._is_wide = rig.span > MAX_USUAL_SPAN_M
        self._held: list[Instant] = []
        self._has_held = False
        self._logged = Alignment()
        self.alignment = self._finding.alignment
        self.rig = self.alignment.apply(rig)

    @property
    def trouble(self) -> str:
        """What is only a guess, once someone has been seen; empty if nothing is."""
        return self.alignment.doubt if self._survey and self._survey.samples else ""

    def push(self, t: float, sensors: Views) -> list[Instant]:
        """Takes an instant, and returns those that are due, in the frame of `rig`."""
        self._held.append((t, sensors))
        if not self._survey:
            return self._release()
        if self._survey.add(t, sensors):
            self._finding = self._survey.finding()
        if self._finding.is_final:
            self._survey = None
            self._adopt(self._finding.alignment)
            if self._live and not self.alignment.is_exact:
                log.warning("%s: %s", self._names, ESTIMATED)
        elif self._survey.samples and self._is_in_doubt():
            limit = MAX_LIVE_HOLD_S if self._live else MAX_RECORDED_HOLD_S
            return [] if t - self._held[0][0] < limit else self.flush()
        return self._release()

    def flush(self) -> list[Instant]:
        """Settles for what is known so far, and returns the instants that were held."""
        if self._held and self._survey:
            self._has_held, self._finding = True, self._survey.finding()
            self._adopt(self._finding.alignment)
        elif self._survey and self._survey.samples:
            self._adopt(self.alignment)  # which logs it
        return self._release()

    def _is_in_doubt(self) -> bool:
        """Whether it is worth waiting for more people. A recording can better afford to."""
        found, is_confirmed, is_level, _ = self._finding
        if self._has_held:
            return not found.is_near(self.alignment)
        is_unproven = (self._is_wide and not is_confirmed) or not (is_level or self._live)
        return is_unproven or found != self.alignment

    def _adopt(self, found: Alignment) -> None:
        self.alignment, self.rig = found, found.apply(self._stated)
        if found != self._logged:
            self._logged = found
            log.info("%s: their calibration has %s", self._names, found.describe())

    def _release(self) -> list[Instant]:
        held, self._held = self._held, []
        if self.alignment == Alignment():
            return held
        turn, origins = self.alignment.turn, [one.position for one in self.rig.placements]
        return [
            (t, [[view.moved(turn, origins[view.sensor]) for view in views] for views in sensors])
            for t, sensors in held
        ]
