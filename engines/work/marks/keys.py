"""The reserved keys of marks, and the checks on a mark's key and value."""

import math
import re
import unicodedata
from contextlib import suppress

from calibration.poses import CONTROL, MAX_NAME, is_name
from engines.errors import InputError
from engines.settings import unknown
from engines.work.ergonomics.settings import GRIPS, MAX_LOAD_KG

BADGE, LOAD, GRIP = "badge", "load_kg", "grip"
ACK = "ack"  # its value is the seq of an alert that someone has seen; it belongs to no cycle
MAX_LENGTH = 4096  # characters of a value, which holds any barcode

Value = str | int | float | bool | None

# Words in a mark's key which say that its value identifies a person. The first kind counts
# anywhere in the key. The second is short enough to be part of other words, so it must be whole.
_PERSONAL_STEMS = re.compile(r"badge|worker|operator|employee|personnel|username|userid|login")
_PERSONAL_WORDS = {"person", "staff", "user"}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def names_a_worker(key: str) -> bool:
    """Whether the key says that a mark is about a person: `Badge`, `badge_no` or `operatorId`."""
    plain = unicodedata.normalize("NFKD", key)  # full-width and accented letters become ASCII
    words = [word.lower() for word in _WORDS.findall(plain)]
    return bool(_PERSONAL_STEMS.search("".join(words)) or _PERSONAL_WORDS.intersection(words))


def anonymise(key: object, value: object) -> tuple[object, object]:
    """Empties a mark that names a worker. Its key goes too, since that may hold the name."""
    return (BADGE, None) if isinstance(key, str) and names_a_worker(key) else (key, value)


def check_mark(key: object, value: object) -> tuple[str, Value]:
    """Returns the mark as it is stored, or raises InputError. An empty reserved value is None."""
    if not isinstance(key, str) or not is_name(key):
        raise InputError(f"a mark's key is one line of 1 to {MAX_NAME} characters")
    if not isinstance(value, Value):
        raise InputError(f"the value of {key!r} must be text or a number")
    if isinstance(value, int | float) and not abs(value) < 2**63:
        raise InputError(f"the value of {key!r} is no number that fits 64 bits; send it as text")
    if isinstance(value, str) and (len(value) > MAX_LENGTH or _has_surrogates(value)):
        raise InputError(f"the value of {key!r} must be at most {MAX_LENGTH} Unicode characters")
    if key in (BADGE, LOAD, GRIP) and value in (None, ""):
        return key, None
    if key == BADGE and (isinstance(value, bool) or not is_name(str(value))):
        raise InputError(f"a badge is a number, or one line of 1 to {MAX_NAME} characters")
    if key == GRIP and value not in GRIPS:
        raise InputError(unknown(GRIP, str(value)[:80], GRIPS))
    return key, _parse_load(value) if key == LOAD else value


def _has_surrogates(text: str) -> bool:
    return any("\ud800" <= found <= "\udfff" for found in CONTROL.findall(text))


def _parse_load(value: Value) -> float:
    load = math.nan
    with suppress(ValueError):
        load = float(str(value))
    if not 0 <= load <= MAX_LOAD_KG:
        shown = str(value)[:80]
        raise InputError(f"{LOAD} is a number from 0 to {MAX_LOAD_KG:g}, and not {shown!r}")
    return load
