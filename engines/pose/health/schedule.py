"""How often the costly parts of following a background are done."""

import math
from collections.abc import Callable

from engines.pose.health.verdict import MountVerdict

SEARCH_EVERY, SEARCH_AGAIN_EVERY = 0.5, 5.0  # seconds
RENEW_EVERY = 2.0  # seconds between two updates of the background


class SearchSchedule:
    """Rations the search for a background that is not where it was, which costs milliseconds."""

    def __init__(self) -> None:
        self._verdict, self._searched, self._interval = (
            MountVerdict.UNDECIDED,
            -math.inf,
            SEARCH_EVERY,
        )

    def reset(self) -> None:
        """The background is in its place, so the next doubt gets a search at once."""
        self._verdict, self._searched = MountVerdict.STEADY, -math.inf

    def verdict(self, t: float, search: Callable[[], MountVerdict]) -> MountVerdict:
        """The last one, unless another is due. A move that is found again needs fewer."""
        if not 0 <= t - self._searched < self._interval:
            before, self._verdict, self._searched = self._verdict, search(), t
            again = before == self._verdict == MountVerdict.MOVED
            self._interval = SEARCH_AGAIN_EVERY if again else SEARCH_EVERY
        return self._verdict
