"""Runs sources through a processor in the calling process, with the results of `edge replay`."""

import logging
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial

from engines.dest.card import Card
from engines.dest.model import Model
from engines.errors import InputError
from engines.processor import Output, PacketProcessor
from engines.stages.inference.scorers import Scoring
from engines.stages.packet import STOP, Packet, unix_now
from engines.stages.setups import RecordedModels
from engines.work.site import Site
from nodes.packets import Packetizer
from nodes.setups import read_recorded
from nodes.source import Degraded, Source
from nodes.station import Station

log = logging.getLogger(__name__)


def process(
    sources: Sequence[Source],
    model: Model | None,
    site: Site | None = None,
    *,
    runtime: str = "auto",
    models: RecordedModels | None = None,
    scorer: Scoring | None = None,
    work: bool = True,
) -> Generator[Output, None, None]:
    """Checks the sources and stations, and returns a generator of each batch's output.

    Recordings are played with their own sites and with `models`. A source that fails stops no
    other, and its InputError is raised at the end. The other arguments are PacketProcessor's.
    """
    for source in sources:
        source.check()
        if model:
            source.check_model(model.card)

    def outputs() -> Generator[Output, None, None]:
        recorded = model and read_recorded(sources, model, models or {})
        specs, card = [source.spec for source in sources], model and model.card
        processor = PacketProcessor(
            specs, model, site, runtime=runtime, scorer=scorer, work=work, recorded=recorded
        )
        problems = _Problems()
        with ExitStack() as stack:
            streams = {
                source.name: stack.enter_context(closing(_until_failure(source, card, problems)))
                for source in sources
                if not isinstance(source, Station)
            }
            for output in interleave(processor, streams):
                for packet in output.packets:
                    if packet.why and packet.poses:
                        problems.warn(packet.source, packet.why, packet.poses.t[0])
                yield output
        problems.raise_first()

    return outputs()


def read_packets(
    source: Source, card: Card | None = None, warn: Callable[[str], None] = lambda _: None
) -> Generator[list[Packet], None, None]:
    """Yields the packets of each of the source's readings, and at last its STOP."""
    packetizer = Packetizer(source.name, card)
    with (source.for_model(card.rate) if card else source).opened() as readings:
        for reading in readings:
            if isinstance(reading, Degraded):
                warn(reading.why)
            yield packetizer.packets(reading)
    yield [packetizer.signal(STOP)]


def interleave(
    processor: PacketProcessor, streams: Mapping[str, Iterator[Sequence[Packet]]]
) -> Iterator[Output]:
    """Pushes the next packets of every stream as one batch, until all have ended.

    A stream is not read while its station holds packets of it, so none runs far ahead.
    """
    unfinished, held = dict(streams), Counter[str]()
    while unfinished:
        batch: list[Packet] = []
        for name in [name for name in unfinished if held[name] <= 0]:
            if (packets := next(unfinished[name], None)) is None:
                del unfinished[name]
            else:
                batch += packets
                held[name] += len(packets)
        output = processor.push(batch)
        held.subtract(packet.source for packet in output.packets)
        yield output
    yield processor.close()


class _Problems:
    """The sources that failed, and the reasons to distrust one that have been logged."""

    def __init__(self) -> None:
        self.failures: list[InputError] = []
        self._logged: set[tuple[str, str]] = set()

    def warn(self, source: str, why: str, t: float | None = None) -> None:
        if (source, why) not in self._logged:
            self._logged.add((source, why))
            log.warning("%s%s: %s", source, "" if t is None else f" at {t:.1f} s", why)

    def raise_first(self) -> None:
        for failure in self.failures[1:]:
            log.error("%s", failure)
        if self.failures:
            raise self.failures[0]


def _until_failure(
    source: Source, card: Card | None, problems: _Problems
) -> Generator[list[Packet], None, None]:
    try:
        yield from read_packets(source, card, partial(problems.warn, source.name))
    except InputError as error:
        problems.failures.append(error)
        yield [Packet(source.name, 0, unix_now(), STOP)]
