"""The whole pipeline in one process: the very stages that the nodes run, one after the other."""

import time
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from calibration.poses import MAX_PEOPLE, Poses
from engines.dest.model import Model
from engines.pose.frame import Frame
from engines.records import Event, WorkRecord
from engines.stages.inference.scorers import Scorers, Scoring
from engines.stages.inference.stage import InferenceStage
from engines.stages.packet import NOTES, RESTART, SILENCE, STOP, Packet, unix_now
from engines.stages.preprocess import PreprocessStage
from engines.stages.setups import Recorded, Setup, Setups
from engines.stages.sink.results import Results, numbered
from engines.stages.sink.stage import SinkStage
from engines.stages.spec import SourceSpec
from engines.work.findings import Saved
from engines.work.monitor import WorkMonitor
from engines.work.site import Site


class Output(NamedTuple):
    """What came of one call of a processor."""

    packets: list[Packet]  # with all that the stages added, and with the stations' own among them
    events: list[Event]
    records: list[WorkRecord]


class PacketProcessor:
    """Turns frames, joints and marks into events and work records, with no thread, port or file.

    Each `unix` argument is the Unix time at which the input was captured, by default the present.
    """

    def __init__(
        self,
        sources: Sequence[SourceSpec],
        model: Model | None,
        site: Site | None = None,
        *,
        runtime: str = "auto",
        scorer: Scoring | None = None,
        work: bool = True,
        saved: Mapping[str, Mapping[str, Saved]] | None = None,
        recorded: Recorded | None = None,
    ) -> None:
        """With no `model` it stops at the joints, and without `work` at the events.

        `scorer` takes the place of one that `runtime` would run. `saved` is the work state of an
        earlier processor, and `recorded` what the sources' recordings were made with.
        """
        setups = Setups(Setup.of(model, site or Site()), recorded) if model else None
        self._setups, self._results, saved = setups, Results(), saved or {}
        for name, states in saved.items():
            self._results.add(name, (), states)
        self._preprocess = PreprocessStage(sources, setups, keep_frames=True)
        scorers = Scorers(setups, runtime, first=scorer) if setups else None
        self._inference = InferenceStage(sources, runtime, scorers, site=site)
        self._sink = SinkStage(sources, setups, self._results, saved, work=work) if setups else None
        self._journal = uuid.uuid4().hex
        self._next_event = self._next_record = 1  # seqs
        self._running = {source.name: True for source in sources if not source.station}
        self._run([Packet(name, 0, unix_now(), RESTART) for name in self._running])

    def push(self, packets: Sequence[Packet]) -> Output:
        """Takes a batch of any sources' packets, which it changes in place."""
        return self._output(self._run(packets))

    def feed(self, source: str, data: Poses | Frame, unix: float | None = None) -> Output:
        """Takes a source's next joints, or a camera's next frame."""
        packet = Packet(source, 0, _or_now(unix))
        if isinstance(data, Frame):
            packet.frame = data
        else:
            if self._setups:
                self._setups.current.card.check_joints(data, f"source {source}")
            packet.poses = data
        return self.push([packet] if packet.rows else [])

    def silence(self, source: str, unix: float | None = None) -> Output:
        """Notes that the source has sent nothing for its `lost_after`: its people are lost."""
        return self.push([Packet(source, 0, _or_now(unix), SILENCE)])

    def stop(self, source: str, unix: float | None = None) -> Output:
        """Notes that the source has ended: its actions end, and its passes are broken off."""
        return self.push([Packet(source, 0, _or_now(unix), STOP)])

    def mark(self, source: str, key: object, value: object, unix: float | None = None) -> Output:
        """Takes a badge, order or scan. Raises InputError for a bad one."""
        assert self._sink, "marks need a model"
        return self._output([self._sink.mark(source, key, value, _or_now(unix))])

    def wait(self, unix: float) -> Output:
        """Lets time pass for the live sources that are silent, so that their people leave."""
        if self._sink:
            list(self._sink.wait(unix))
        return self._output([])

    def reload(self, model: Model, site: Site) -> Output:
        """Switches to another model or site, as `edge reload` does."""
        assert self._setups and self._sink, "a reload needs a model"
        self._setups.publish(setup := Setup.of(model, site, after=self._setups.current))
        self._sink.reload(setup)
        return self._output([])

    def close(self) -> Output:
        """Stops each source that has not stopped."""
        running = [name for name, is_running in self._running.items() if is_running]
        packets = self._run([Packet(name, 0, unix_now(), STOP) for name in running])
        if self._sink:
            list(self._sink.close())
        return self._output(packets)

    def monitor(self, source: str) -> WorkMonitor:
        assert self._sink, "the work monitor needs a model"
        return self._sink.interpreters[source].monitor

    def saved(self, people: int = MAX_PEOPLE) -> dict[str, dict[str, Saved]]:
        """The work state by source and key, from which another processor can carry on.

        It is as of the last record or change, and as of now for so many of each source's `people`.
        """
        for name in self._sink.interpreters if self._sink else ():
            self._results.add(name, (), self.monitor(name).unsaved(people))
        by_source = defaultdict[str, dict[str, Saved]](dict)
        for (source, key), state in self._results.saved.items():
            if state is not None:
                by_source[source][key] = state
        return dict(by_source)

    def _run(self, packets: Sequence[Packet]) -> list[Packet]:
        for packet in packets:
            packet.stamps = packet.stamps or (time.monotonic(),)
            if packet.kind not in NOTES:
                self._running[packet.source] = packet.kind != STOP
            self._preprocess(packet)
        done = list(self._inference(packets))
        if self._sink:
            for packet in done:
                self._sink.take(packet)
        return done

    def _output(self, packets: list[Packet]) -> Output:
        """Numbers the waiting results, as a journal of their own would."""
        if not (results := self._results):
            return Output(packets, [], [])
        journal, epoch = self._journal, self._journal[:16]
        events = numbered(results.events, journal, epoch, self._next_event)
        records = numbered(results.records, journal, epoch, self._next_record)
        self._next_event += len(events)
        self._next_record += len(records)
        results.events, results.records = [], []
        results.saved = {key: state for key, state in results.saved.items() if state is not None}
        return Output(packets, [*map(Event.from_message, events)], [*map(WorkRecord, records)])


def _or_now(unix: float | None) -> float:
    return unix_now() if unix is None else unix
