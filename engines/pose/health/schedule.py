"""How often the costly parts of following a background are done."""

import math
from collections.abc import Callable

from engines.pose.health.verdict import Verdict

SEARCH_EVERY, SEARCH_AGAIN_EVERY = 0.5, 5.0  # seconds
RENEW_EVERY = 2.0  # seconds between two updates of the background


class SearchSchedule:
    """Rations the search for a background that is not where it was, which costs milliseconds."""

    def __init__(self) -> None:
        self._verdict, self._searched, self._interval = Verdict.UNDECIDED, -math.inf, SEARCH_EVERY

    def reset(self) -> None:
        """The background is in its place, so the next doubt gets a search at once."""
        self._verdict, self._searched = Verdict.STEADY, -math.inf

    def verdict(self, t: float, search: Callable[[], Verdict]) -> Verdict:
        """The last one, unless another is due. A move that is found again needs fewer."""
        if not 0 <= t - self._searched < self._interval:
            before, self._verdict, self._searched = self._verdict, search(), t
            again = before == self._verdict == Verdict.MOVED
            self._interval = SEARCH_AGAIN_EVERY if again else SEARCH_EVERY
        return self._verdict
