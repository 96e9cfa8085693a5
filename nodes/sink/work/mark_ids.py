"""Recognises a mark that is sent again, without keeping its id.

A site may build its ids from badge numbers, which are few enough to find from a plain hash by
trying them all. So the journal holds only a keyed hash (HMAC) of each id. The key lies in a file of
its own, which no backup, recording or message includes.
"""

import hmac
import logging
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from engines.disk.atomic import replacing
from engines.work.findings import Saved

log = logging.getLogger(__name__)

KEY_FILE = "marks.key"
KEY_BYTES = 32
MAX_IDS = 4096


class MarkIds:
    """The seq that each of the newest ids was given. An id is spelt `SOURCE/ID` here."""

    def __init__(self, state_dir: Path, saved: Mapping[str, Saved]) -> None:
        self._key_file = state_dir / KEY_FILE
        self._seqs: dict[str, int] = {}  # by digest, the oldest first
        self._unsaved: dict[str, Saved | None] = {}
        for name, state in sorted(saved.items(), key=lambda entry: entry[1]["seq"]):
            if "/" in name:  # an older journal has the id itself, which its digest replaces
                self._unsaved[name] = None
                self.remember(name, state["seq"])
            else:
                self._seqs[name] = state["seq"]

    def seq_of(self, name: str) -> int | None:
        return self._seqs.get(self._digest(name))

    def remember(self, name: str, seq: int) -> None:
        digest = self._digest(name)
        self._seqs.pop(digest, None)
        self._seqs[digest], self._unsaved[digest] = seq, {"seq": seq}
        if len(self._seqs) > MAX_IDS:
            oldest = next(iter(self._seqs))
            del self._seqs[oldest]
            self._unsaved[oldest] = None

    def unsaved(self) -> dict[str, Saved | None]:
        """What has changed since the last call, by digest. None deletes one."""
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def _digest(self, name: str) -> str:
        return hmac.digest(self._key, name.encode(), "sha256")[:16].hex()

    @cached_property
    def _key(self) -> bytes:
        with suppress(OSError):
            if len(key := self._key_file.read_bytes()) == KEY_BYTES:
                return key
        key = secrets.token_bytes(KEY_BYTES)
        try:
            with replacing(self._key_file) as draft:
                draft.write_bytes(key)
        except OSError as error:
            log.warning("marks' ids will be forgotten at the next restart: %s", error)
        return key
