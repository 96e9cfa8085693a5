"""A source's stream, read a step at a time so that no test needs to sleep."""

import time

from calibration.poses import Poses
from nodes.source import Malformed, Quiet


class Listening:
    def __init__(self, source):
        source.check()
        self._stream = source.stream()
        self.poses, self.faults, self.why = [], [], ""

    def __enter__(self):
        self.step()  # which binds
        return self

    def __exit__(self, *_):
        self._stream.close()

    def step(self):
        match next(self._stream):
            case Quiet(why):
                self.why = why
            case Malformed(why):
                self.faults.append(why)
            case poses:
                self.poses.append(poses)

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, (self.why, self.faults[:3], self.rows)
            self.step()

    @property
    def rows(self):
        return sum(map(len, self.poses))

    def take(self, rows):
        self.until(lambda: self.rows >= rows)
        poses, self.poses = Poses.join(self.poses), []
        return poses

    def play(self, server, t, people):
        """Ten frames at a time, which no socket's buffer is too small for."""
        for frame, when in enumerate(t):
            server.send(frame, when)
            if frame % 10 == 9:
                self.until(lambda sent=frame + 1: self.rows >= sent * people)
        return self.take(len(t) * people)
