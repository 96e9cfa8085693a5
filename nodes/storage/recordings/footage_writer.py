"""Blurs and stores a camera's pictures on a thread of their own, so that its joints never wait."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from engines.pose.blazepose import model_files
from engines.pose.frame import Heads, Picture
from engines.runtimes.onnxruntime import OnnxGraph

if TYPE_CHECKING:
    from engines.privacy.heads import HeadBlur

log = logging.getLogger(__name__)

MAX_WAITING_BYTES = 64 * 2**20  # for one camera
MAX_WAITING_TO_BLUR = 40  # pictures: a small one takes as long, and a stop must wait for them all
IDLE_S = 4.0  # seconds with no picture, after which those that are held back are stored

Store = Callable[[Picture], None]


def _head_blur() -> "HeadBlur":
    from engines.privacy.heads import HeadBlur  # whose SciPy would slow every command's start

    return HeadBlur(lambda: OnnxGraph(model_files.graph("faces")))


class FootageWriter:
    """Gives each picture to its `store`, in order. With `blur`, that is a few seconds later."""

    def __init__(self, camera: str, *, blur: bool) -> None:
        self._camera = camera
        self._blur = _head_blur() if blur else None
        self._waiting: deque[tuple[Picture, Heads, Store]] = deque()
        self._held: deque[Store] = deque()  # of the pictures that are being held back
        self._changed, self._closing = threading.Condition(), False
        self._thread = threading.Thread(target=self._run, name=f"footage/{camera}", daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        """Why whole pictures are being blurred."""
        return self._blur.fault if self._blur else None

    def has_room(self, wait: float = 0) -> bool:
        """Whether it can take another picture, within `wait` seconds."""

        def is_keeping_up() -> bool:
            if self._blur and len(self._waiting) >= MAX_WAITING_TO_BLUR:
                return False
            return sum(picture.colour.nbytes for picture, _, _ in self._waiting) < MAX_WAITING_BYTES

        with self._changed:
            return self._changed.wait_for(is_keeping_up, wait)

    def put(self, picture: Picture, heads: Heads, store: Store) -> None:
        with self._changed:
            self._waiting.append((picture, heads, store))
            self._changed.notify_all()

    def flush(self, wait: float) -> bool:
        """Whether, within `wait` seconds, each picture has been stored or is being held back."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, wait)

    def close(self) -> None:
        """Tells the thread to store all its pictures and end. `join` waits for that."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        while self._waiting or self._held or not self._closing:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing, IDLE_S)
            if self._waiting:
                self._take(*self._waiting[0])
                with self._changed:
                    self._waiting.popleft()
                    self._changed.notify_all()
            elif self._blur:
                self._store(self._blur.drain())

    def _take(self, picture: Picture, heads: Heads, store: Store) -> None:
        self._held.append(store)
        had_fault = self.fault
        self._store(self._blur.push(picture, heads) if self._blur else [picture])
        if self.fault and not had_fault:
            log.error("%s: its recorded pictures are blurred whole: %s", self._camera, self.fault)

    def _store(self, pictures: Iterable[Picture]) -> None:
        for picture in pictures:
            self._held.popleft()(picture)
