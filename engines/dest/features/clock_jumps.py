"""Keeps a person's past through a jump of their source's clock, so that no action goes uncounted.

The features and the network see one unbroken timeline. The moments that come out are on the
source's own again, and a Segmenter ends and restarts the action where they jump.
"""

import math
from collections import deque
from dataclasses import replace
from itertools import pairwise

import numpy as np

from calibration.poses import Poses
from engines.dest.card import Card
from engines.dest.features.featurizer import Featurizer, Steps
from engines.dest.features.presence import MAX_GAP_S, TOLERANCE_S, Moment

MAX_FRAME_MOVE_M = 0.3  # if any joint has moved further, the poses are not consecutive
MAX_RECENT_BATCHES = 2048


class BridgingFeaturizer:
    """A Featurizer that carries on through a jump in `t` between two consecutive poses.

    A short gap is no jump: it is time that has really passed, whether or not the source was
    reported silent in it.
    """

    def __init__(self, card: Card, lost_after: float) -> None:
        self._featurizer, self._rate = Featurizer(card, lost_after), card.rate
        self._min_jump = max(lost_after, 1.0) + TOLERANCE_S
        self._recent: deque[Poses] = deque(maxlen=MAX_RECENT_BATCHES)
        self._t = math.nan  # of the newest row
        self._shift = self._earlier_shift = 0.0  # added to `t`, since the last jump and before it
        self._jumped_at = math.nan  # the last time before that jump, on the unbroken timeline

    def push(self, poses: Poses) -> Steps:
        times = poses.t.tolist()
        gaps = enumerate(pairwise([self._t, *times]))
        back, forward = self._min_jump, max(self._min_jump, MAX_GAP_S)
        jumps = [row for row, (before, t) in gaps if before - t > back or t - before > forward]
        if not jumps:
            return self._push(poses)
        parts = [self._push(poses[: jumps[0]])] if jumps[0] else []
        for first, end in pairwise([*jumps, len(poses)]):
            if self._is_continuous(poses[first : first + 1]):
                steps = math.floor((self._t + self._shift - times[first]) * self._rate + 1e-3) + 1
                self._jumped_at, self._earlier_shift = self._t + self._shift, self._shift
                self._shift = steps / self._rate
            part = self._push(poses[first:end])
            moments = [moment._replace(row=moment.row + first) for moment in part.moments]
            parts.append(part._replace(moments=moments))
        missed = [part.missed for part in parts if part.missed is not None]
        return Steps(
            [moment for part in parts for moment in part.moments],
            np.concatenate([part.values for part in parts]),
            np.concatenate(missed) if missed else None,
        )

    def end_everyone(self) -> Steps:
        steps, self._t = self._to_source_time(self._featurizer.end_everyone()), math.nan
        self._earlier_shift = self._shift  # which stays, so that someone who returns has their past
        return steps

    def _push(self, poses: Poses) -> Steps:
        self._t = float(poses.t[-1])
        self._recent.append(poses)
        while abs(self._recent[0].t[-1] - self._t) > self._min_jump:
            self._recent.popleft()
        shifted = replace(poses, t=poses.t + self._shift) if self._shift else poses
        return self._to_source_time(self._featurizer.push(shifted))

    def _is_continuous(self, frame: Poses) -> bool:
        """Whether this person was in view just before the jump, and in much the same pose."""
        for poses in reversed(self._recent):
            for row in reversed(range(len(poses))):
                if poses.person[row] == frame.person[0] and poses.extra == frame.extra:
                    moved = np.linalg.norm(frame.xyz[0] - poses.xyz[row], axis=1)
                    seen = np.isfinite(moved)
                    fresh = abs(poses.t[row] - self._t) < self._min_jump / 2
                    return bool(fresh and seen.any() and moved[seen].max() < MAX_FRAME_MOVE_M)
        return False

    def _to_source_time(self, steps: Steps) -> Steps:
        def unshifted(moment: Moment) -> Moment:
            before = -TOLERANCE_S <= self._jumped_at - moment.t <= 2 * self._min_jump
            shift = self._earlier_shift if before else self._shift
            return moment._replace(t=round(moment.t - shift, 6), seen=round(moment.seen - shift, 6))

        if self._shift or self._earlier_shift:
            return steps._replace(moments=[unshifted(moment) for moment in steps.moments])
        return steps
