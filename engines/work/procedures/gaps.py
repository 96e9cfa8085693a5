"""When one person's steps could have gone unseen."""

import math

LONGEST_HIDDEN = 2.0  # seconds out of sight that a pass can bear and still be timed
LONGEST_FRAME_GAP = 1.25  # seconds between a source's frames, beyond which it had an outage
ALL_STEPS = -1  # as a mask with a bit for each step


class Gaps:
    """One person's time out of sight, and when each step of a procedure was last hidden."""

    def __init__(self, steps: int) -> None:
        self._hidden_at = [-math.inf] * steps
        self.is_out_of_sight = False
        self.last_seen = self.back_at = -math.inf
        self.long_gap_ended = -math.inf  # the newest of those that no pass can bear
        self.outage_ended = -math.inf  # the source's newest; infinite until it is known

    @property
    def follows_an_outage(self) -> bool:
        return self.outage_ended > self.last_seen

    def overlook(self, t: float, steps: int = ALL_STEPS) -> None:
        """These steps, a bit for each, could not be seen at `t`."""
        for step in range(len(self._hidden_at)):
            if steps >> step & 1:
                self._hidden_at[step] = t

    def unseen_since(self, t: float) -> int:
        """A bit for each step that may have been taken unseen, from `t` on."""
        return sum(1 << step for step, hidden in enumerate(self._hidden_at) if hidden >= t)

    def come_back(self, t: float) -> bool:
        """The person is in sight again. Returns whether the gap was a long one."""
        is_long = t - self.last_seen > LONGEST_HIDDEN or self.follows_an_outage
        self.is_out_of_sight, self.back_at, self.outage_ended = False, t, -math.inf
        self.overlook(t)
        if is_long:
            self.long_gap_ended = t
        return is_long
