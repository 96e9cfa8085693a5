"""Holds pictures back, to blur each head from before it is found until after it is lost."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np
from PIL import Image

from engines.pose.frame import Heads, Picture
from engines.privacy.blur import blur_cells, blur_heads
from engines.privacy.evidence import Evidence, what_to_blur
from engines.privacy.faces import FaceSearch
from engines.runtimes import Graph

HOLD_S = 2.0  # seconds before and after a picture whose heads count for it
MAX_HELD, MAX_HELD_BYTES = 128, 128 * 2**20  # pictures and bytes: the oldest then leaves early


class HeadBlur:
    """Takes one camera's pictures, and gives them back blurred, in order, about HOLD_S later."""

    def __init__(self, open_network: Callable[[], Graph]) -> None:
        """BlazeFace is opened for the first picture. If that fails, all are blurred whole."""
        self._open_network: Callable[[], Graph] | None = open_network
        self._search: FaceSearch | None = None
        self._held: deque[tuple[Picture, Evidence]] = deque()
        self._past: deque[Evidence] = deque(maxlen=MAX_HELD)
        self._size, self._t = (0, 0), -math.inf
        self.fault: str | None = None  # why the newest picture could not be searched

    def push(self, picture: Picture, heads: Heads) -> list[Picture]:
        """Takes a picture and the tracker's heads in it. Returns the pictures that are ready."""
        image, ready = Image.fromarray(picture.colour), []
        if image.size != self._size or not 0 <= picture.t - self._t <= HOLD_S:
            ready = self.drain()
            self._past.clear()
        self._size, self._t = image.size, picture.t

        evidence = Evidence.of(picture, image, heads)
        self._find_faces(image, evidence, everywhere=not self._held)
        self._held.append((picture, evidence))

        most = min(MAX_HELD, MAX_HELD_BYTES // picture.colour.nbytes)
        while self._held:
            is_due = picture.t - self._held[0][0].t >= HOLD_S
            if not is_due and len(self._held) <= most:
                break
            ready.append(self._release(early=not is_due))
        return ready

    def drain(self) -> list[Picture]:
        """Returns all the pictures that are held, for when no more follow."""
        if self._held:
            picture, evidence = self._held[-1]
            self._find_faces(Image.fromarray(picture.colour), evidence, everywhere=True)
        return [self._release(early=True) for _ in range(len(self._held))]

    def _find_faces(self, image: Image.Image, evidence: Evidence, *, everywhere: bool) -> None:
        try:
            if open_network := self._open_network:
                self._open_network = None  # one try, since it may wait for a download
                self._search = FaceSearch(open_network())
            if self._search:
                known = [head for head in evidence.seen if head.sure]
                evidence.seen += self._search.find(
                    evidence.t, image, known, evidence.is_on_body, everywhere=everywhere
                )
                self.fault = None
        except Exception as error:  # whatever fails, no face may be stored sharp
            self.fault = f"faces cannot be looked for: {error}"
        evidence.searched &= self.fault is None

    def _release(self, *, early: bool) -> Picture:
        """Blurs and returns the oldest picture. It is `early` if it was held for under HOLD_S."""
        picture, own = self._held.popleft()
        while self._past and own.t - self._past[0].t > HOLD_S:
            self._past.popleft()
        after = [evidence for _, evidence in self._held]
        heads, cells = what_to_blur(own, list(self._past), after, early=early)
        self._past.append(own)
        image = Image.fromarray(picture.colour)
        blur_heads(image, heads)
        blur_cells(image, cells)
        return picture._replace(colour=np.asarray(image))
