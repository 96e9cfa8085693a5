"""C3D, the binary format of Vicon, Qualisys, Theia and most laboratories.

The package `c3d` reads the header and the parameters. The frames are read here, because it
miscounts those past 65,535 and knows no rotations. ezc3d does both, but has no wheel for aarch64
and holds the whole take in memory.
"""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import c3d
import numpy as np
from numpy.typing import NDArray

from calibration.retarget import recognise
from engines.errors import InputError
from nodes.files.hints import Hints, units_called
from nodes.files.joints.export import Export, Frames
from nodes.files.joints.markers import join_pieces
from nodes.files.tables.table import CHUNK

log = logging.getLogger(__name__)

BLOCK_BYTES = 512  # each part of a file is padded to whole blocks
UINT16_RANGE = 1 << 16  # the header's numbers have 16 bits
MAX_READ_BYTES = 1 << 24  # at once, since a frame may hold far more analog samples than points
LABELS = ("LABELS", "LABELS2", "LABELS3", "LABELS4", "LABELS5")  # each holds up to 255
NOT_POSITIONS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


class _Parameters(c3d.Reader):
    def _check_metadata(self) -> None:
        """Skips the library's check, which refuses sound files over a rounded analog rate."""

    def strings(self, group: str, *names: str) -> list[str]:
        found = filter(None, (self.get(f"{group}:{name}") for name in names))
        return [str(text).strip(" \0") for one in found for text in np.ravel(one.string_array)]

    def number(self, name: str) -> float:
        """A parameter's value, or 0. It is a float, a 16-bit word, or a low and a high word."""
        if not (found := self.get(name)) or not found.bytes:
            return 0
        if found.bytes_per_element == 4:
            return float(found.float_value)
        if found.num_elements == 2:
            low, high = np.ravel(found.uint16_array).tolist()
            return low + UINT16_RANGE * high
        return int(found.uint16_value)


@dataclass(frozen=True)
class _Samples:
    """A part of the file that has, in each frame, some values for each name."""

    names: list[str]  # empty for what is no position
    start: int  # bytes
    values: int  # in a frame, with the analog samples that follow the names'
    per_name: int  # values, of which the last is negative if the point was not seen
    position: slice  # of X, Y and Z among those values
    scale: float  # of 16-bit integers; negative for floats
    processor: str
    per_frame: int = 1  # samples in one of the header's frames

    @property
    def stride(self) -> int:
        return self.values * (4 if self.scale < 0 else 2)

    def decode(self, data: bytes) -> NDArray[np.float64]:
        """The (frames, names, 3) positions in some whole frames."""
        order = ">" if self.processor == "MIPS" else "<"
        words = np.frombuffer(data, f"{order}i2")
        with np.errstate(invalid="ignore"):
            if self.scale > 0:
                values = words * self.scale
            elif self.processor == "DEC":  # its halves are swapped, and its exponent is 2 higher
                values = words.reshape(-1, 2)[:, ::-1].copy().view("<f4") / 4
            else:
                values = words.view(f"{order}f4")
            own = values.reshape(-1, self.values)[:, : self.per_name * len(self.names)].astype(
                float
            )
        own = own.reshape(len(own), -1, self.per_name)
        return np.where(own[..., -1:] < 0, np.nan, own[..., self.position])


def read(path: Path, hints: Hints) -> Export:
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parameters = _Parameters(file)
        samples, segments = _points(parameters), _segments(parameters)
        if segments.names and recognise(samples.names, hints.chosen_layout())[0].missing:
            samples = segments
        if not samples.stride:
            raise InputError(f"{path}: this C3D file has neither points nor segments; export some")
        count = _count_frames(path, parameters, samples)
        stated = parameters.number("POINT:RATE") or float(parameters.header.frame_rate)
        units = units_called("".join(parameters.strings("POINT", "UNITS")))
    except InputError:
        raise
    except Exception as error:  # the library has no error of its own
        raise InputError(f"{path}: damaged or not C3D ({error}); export it again") from error
    rate = hints.rate or stated * samples.per_frame
    if not 0.01 <= rate < np.inf:
        raise InputError(f"{path}: POINT:RATE is {rate}; give the frames a second as --rate")

    def frames() -> Iterator[Frames]:
        step = min(max(MAX_READ_BYTES // samples.stride, 1), CHUNK)
        with path.open("rb") as file:
            file.seek(samples.start)
            for done in range(0, count, step):
                xyz = samples.decode(file.read(min(step, count - done) * samples.stride))
                yield Frames(np.arange(done, done + len(xyz)) / rate, xyz)

    return join_pieces(path, Export(samples.names, frames, units))


def _points(parameters: _Parameters) -> _Samples:
    header = parameters.header
    if (used := parameters.number("POINT:USED")) not in (0, header.point_count):
        raise ValueError(f"its header has {header.point_count} points, and POINT:USED {used}")
    analog = int(parameters.number("ANALOG:USED")) * header.analog_per_frame
    analog = analog if analog % UINT16_RANGE == header.analog_count else header.analog_count
    computed = set(parameters.strings("POINT", *NOT_POSITIONS))
    labels = parameters.strings("POINT", *LABELS)[: header.point_count]
    scale = parameters.number("POINT:SCALE") or float(header.scale_factor)
    if not 0 < abs(scale) < np.inf or scale * header.scale_factor < 0:
        raise ValueError(f"its header has the scale {header.scale_factor}, and POINT:SCALE {scale}")
    return _Samples(
        names=["" if label in computed else label for label in labels],
        start=(header.data_block - 1) * BLOCK_BYTES,
        values=4 * header.point_count + analog if header.point_count else 0,
        per_name=4,
        position=slice(3),
        scale=scale,
        processor=parameters.proc_type,
    )


def _segments(parameters: _Parameters) -> _Samples:
    """Theia's segments: each a 4×4 matrix by columns, at its upper joint, and a quality."""
    used = int(parameters.number("ROTATION:USED"))
    labels = parameters.strings("ROTATION", *LABELS)[:used]
    return _Samples(
        names=[label.removesuffix("_4X4") for label in labels],
        start=(int(parameters.number("ROTATION:DATA_START")) - 1) * BLOCK_BYTES,
        values=17 * used,
        per_name=17,
        position=slice(12, 15),
        scale=-1,
        processor=parameters.proc_type,
        per_frame=int(parameters.number("ROTATION:RATIO")) or 1,
    )


def _count_frames(path: Path, parameters: _Parameters, samples: _Samples) -> int:
    """The number of frames, which the header cannot give past 65,535.

    Its last frame then either saturates or wraps round. Parameters may give the true count, but
    they may also be left from before a take was cropped.
    """
    header, size = parameters.header, path.stat().st_size
    if samples.start < 2 * BLOCK_BYTES:
        raise ValueError("its frames have no start")
    stored = max(size - samples.start, 0) // samples.stride // samples.per_frame
    first, last = (parameters.number(f"TRIAL:ACTUAL_{end}_FIELD") for end in ("START", "END"))
    counts = [parameters.number("POINT:FRAMES"), parameters.number("POINT:LONG_FRAMES")]
    counts += [last and last - first + 1]
    header_count = (header.last_frame - header.first_frame + 1) % UINT16_RANGE

    if is_saturated := header.last_frame in (0, UINT16_RANGE - 1):
        with path.open("rb") as file:
            file.seek(max(size - BLOCK_BYTES, 0))
            padding = BLOCK_BYTES - len(file.read().rstrip(b"\0"))
        promised = int(max(header_count if header.last_frame else 0, *counts))
        count = max(promised, stored - padding // samples.stride)
    else:
        promised = int(
            max(count for count in (header_count, *counts) if count % UINT16_RANGE == header_count)
        )
        count = promised + max(stored - promised, 0) // UINT16_RANGE * UINT16_RANGE
    if 0 < stored < promised:
        more = " or more" * (is_saturated and promised == header_count)
        log.warning("%s: cut off after %d of its %d%s frames", path, stored, promised, more)
    return min(count, stored) * samples.per_frame
