"""When one person's steps could have gone unseen."""

import math

MAX_HIDDEN_S = 2.0  # out of sight, beyond which a gap is long and its pass is not timed
MAX_FRAME_GAP_S = 1.25  # between a source's frames, beyond which it had an outage
ALL_STEPS = -1  # as a mask


class Gaps:
    """One person's time out of sight, and when each step of a procedure was last hidden."""

    def __init__(self, steps: int) -> None:
        self._hidden_at = [-math.inf] * steps
        self.is_out_of_sight = False
        self.last_seen = self.back_at = -math.inf
        self.long_gap_ended = -math.inf
        self.outage_ended = -math.inf  # the source's newest; infinite until it is known

    @property
    def follows_an_outage(self) -> bool:
        return self.outage_ended > self.last_seen

    def note_hidden(self, t: float, steps: int = ALL_STEPS) -> None:
        """Notes that the steps in this mask could not be seen at `t`."""
        for step in range(len(self._hidden_at)):
            if steps >> step & 1:
                self._hidden_at[step] = t

    def unseen_since(self, t: float) -> int:
        """The mask of the steps that may have been taken unseen, from `t` on."""
        return sum(1 << step for step, hidden in enumerate(self._hidden_at) if hidden >= t)

    def reappear(self, t: float) -> bool:
        """Notes that the person is in sight again. Returns whether the gap was a long one."""
        is_long = t - self.last_seen > MAX_HIDDEN_S or self.follows_an_outage
        self.is_out_of_sight, self.back_at, self.outage_ended = False, t, -math.inf
        self.note_hidden(t)
        if is_long:
            self.long_gap_ended = t
        return is_long
