"""Scores and marks become events and work records, for every source."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from engines.stages.packet import MARK, NOTES, RESTART, Packet
from engines.stages.setups import Setup, Setups
from engines.stages.sink.interpreter import Interpreter, monitor_of_removed
from engines.stages.sink.results import Results
from engines.stages.sink.source_events import ShowState
from engines.stages.spec import SourceSpec, event_sources
from engines.stages.watchdog import UNWATCHED, Watchdog
from engines.work.findings import Saved
from engines.work.marks.keys import anonymise

MAX_CONFIGURE_S = 30.0  # to apply a setup to one source


class SinkStage:
    """Gives each packet to its source's interpreter, and gathers what comes of it in `results`."""

    def __init__(
        self,
        sources: Sequence[SourceSpec],
        setups: Setups,
        results: Results,
        saved: Mapping[str, Mapping[str, Saved]],
        *,
        work: bool = True,
        watchdog: Watchdog = UNWATCHED,
        on_switch: Callable[[str, Setup], None] = lambda *_: None,
    ) -> None:
        """`saved` is each source's work state from an earlier run.

        `on_switch` is called when a source has switched to a reloaded setup.
        """
        self._setups, self.setup, self._results = setups, setups.current, results
        self._watchdog, self._on_switch, sites = watchdog, on_switch, setups.recorded.sites
        self.interpreters = {
            s.name: Interpreter(s, self.setup, sites.get(s.name, {}), saved.get(s.name, {}), work)
            for s in event_sources(sources)
        }
        for name in saved.keys() - self.interpreters.keys():
            monitor = monitor_of_removed(name, self.setup.card, self.setup.site, saved[name])
            results.add(name, monitor.drain(), dict.fromkeys(saved[name]))
        for interpreter in self.interpreters.values():
            self._collect(interpreter)

    def take(self, packet: Packet, show: ShowState | None = None) -> Packet | None:
        """Interprets a packet, and returns what a recording is to keep of it."""
        interpreter, is_note = self.interpreters.get(packet.source), packet.kind in NOTES
        kept = None if is_note else packet
        if not interpreter:  # a station's sensor
            return kept
        if packet.poses is not None and packet.model != interpreter.setup.model_number:
            is_newest = packet.model == self.setup.model_number
            self._switch(interpreter, self.setup if is_newest else self._setups[packet.model])
        if not is_note:
            self._results.events += interpreter.take(packet, show)
        if packet.kind == MARK:
            kept = interpreter.repeat_mark(packet)
        elif is_note or packet.kind == RESTART:
            with self._watchdog.taking_up_to(MAX_CONFIGURE_S):
                cued = self._setups.cued_by(packet)
                self._results.events += interpreter.follow_recording(packet, cued)
        self._collect(interpreter)
        return kept

    def reload(self, setup: Setup) -> None:
        """Applies a new setup. A source whose model changes waits for that model's first scores."""
        self.setup = setup
        for interpreter in self.interpreters.values():
            if interpreter.setup.model_number == setup.model_number or interpreter.is_silent:
                self._switch(interpreter, setup)

    def mark(self, source: str, key: object, value: object, unix: float) -> Packet:
        """Takes another system's mark, and returns the packet to record. Raises InputError."""
        interpreter = self.interpreters[source]
        if self.setup.site.by_station:  # even before this source has switched
            key, value = anonymise(key, value)
        packet = interpreter.mark(key, value, unix)
        self._collect(interpreter)
        return packet

    def wait(self, unix: float) -> Iterator[str]:
        """Lets time pass for the silent live sources. Yields each whose work that changed."""
        for name, interpreter in self.interpreters.items():
            if interpreter.source.origin != "replay":
                interpreter.wait(unix)
                if self._collect(interpreter):
                    yield name

    def close(self) -> Iterator[str]:
        """Ends every action and pass. Yields each source that had not stopped by itself."""
        for name, interpreter in self.interpreters.items():
            self._results.events += interpreter.close()
            self._collect(interpreter)
            if not interpreter.has_stopped:
                yield name

    def _switch(self, interpreter: Interpreter, setup: Setup) -> None:
        with self._watchdog.taking_up_to(MAX_CONFIGURE_S):
            self._results.events += interpreter.configure(setup)
        self._collect(interpreter)
        self._on_switch(interpreter.source.name, setup)

    def _collect(self, interpreter: Interpreter) -> bool:
        return self._results.collect(interpreter.source.name, interpreter.monitor)
