"""Runs sources through a processor in the calling process, with the results of `edge replay`."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import filterfalse

from engines.dest.card import Card
from engines.dest.model import Model
from engines.errors import InputError
from engines.processor import Output, PacketProcessor
from engines.stages.inference.scorers import Scoring
from engines.stages.packet import STOP, Packet, unix_now
from engines.stages.setups import RecordedModels
from engines.work.site import Site
from nodes.empty_takes import EmptyTakes
from nodes.packets import Packetizer
from nodes.setups import read_recorded
from nodes.source import Degraded, Source
from nodes.station import Station

log = logging.getLogger(__name__)

MAX_OPEN_VIDEOS = 4  # each holds a decoder and its pictures, some 30 MB at 720p


def process(
    sources: Sequence[Source],
    model: Model | None,
    site: Site | None = None,
    *,
    runtime: str = "auto",
    models: RecordedModels | None = None,
    scorer: Scoring | None = None,
    work: bool = True,
    items: bool = True,
) -> Generator[Output, None, None]:
    """Checks the sources and stations, and returns a generator of each batch's output.

    Recordings are played with their own sites and with `models`. A source that fails stops no
    other, and its InputError is raised at the end. Without `items`, no camera looks for any. The
    other arguments are PacketProcessor's.
    """
    for source in sources:
        source.check()
        if model:
            source.check_model(model.card)

    def outputs() -> Generator[Output, None, None]:
        specs = [one.spec if items else one.spec.without_items() for one in sources]
        recorded = read_recorded(sources, model, models or {}) if model else None
        processor = PacketProcessor(
            specs, model, site, runtime=runtime, scorer=scorer, work=work, recorded=recorded
        )
        yield from _run(processor, sources, model.card if model else None)

    return outputs()


def _run(
    processor: PacketProcessor, sources: Sequence[Source], card: Card | None
) -> Generator[Output, None, None]:
    failures, logged = list[InputError](), set[tuple[str, str]]()

    def warn(source: str, why: str, when: str = "") -> None:
        if (source, why) not in logged:
            logged.add((source, why))
            log.warning("%s%s: %s", source, when, why)

    def read(source: Source) -> Generator[list[Packet], None, None]:
        try:
            yield from read_packets(source, card, partial(warn, source.name))
        except InputError as error:
            failures.append(error)
            yield [Packet(source.name, 0, unix_now(), STOP)]

    with ExitStack() as stack:
        sensors = (source for source in sources if not isinstance(source, Station))
        streams = {source.name: stack.enter_context(closing(read(source))) for source in sensors}
        videos = {one.name for one in sources if one.camera and one.origin == "replay"}
        empty = EmptyTakes(videos)
        for output in interleave(processor, streams, videos):
            for packet in output.packets:
                empty.watch(packet)
                if packet.why and packet.poses:
                    warn(packet.source, packet.why, f" at {packet.poses.t[0]:.1f} s")
            yield output
    for failure in failures[1:]:
        log.error("%s", failure)
    if failures:
        raise failures[0]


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
    processor: PacketProcessor,
    streams: Mapping[str, Iterator[Sequence[Packet]]],
    videos: Collection[str] = (),
) -> Iterator[Output]:
    """Pushes the next packets of every stream as one batch, until all have ended.

    A stream is not read while its station holds packets of it, so none runs far ahead.
    Of the streams that are `videos`, only a few are read at a time.
    """
    unfinished, held = dict(streams), Counter[str]()
    while unfinished:
        batch: list[Packet] = []
        due = [name for name in unfinished if held[name] <= 0]
        queued = [name for name in due if name in videos][MAX_OPEN_VIDEOS:]
        for name in filterfalse(queued.__contains__, due):
            if (packets := next(unfinished[name], None)) is None:
                del unfinished[name]
            else:
                batch += packets
                held[name] += len(packets)
        output = processor.push(batch)
        held.subtract(packet.source for packet in output.packets)
        yield output
    yield processor.close()
