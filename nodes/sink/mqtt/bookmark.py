"""The forwarder's position in the journal, which stays right if that goes back in time."""

from pydantic import BaseModel

from nodes.storage.journal import ACTIONS, OUTAGES, WORK, JournalReader

MAX_EPOCHS = 100  # of each stream; a backup from before them all is forwarded from its beginning
# The Bookmark's fields for each stream
NUMBERS = {ACTIONS: "seq", WORK: "work_seq", OUTAGES: "revision"}
MISSED = {ACTIONS: "missed", WORK: "work_missed"}


class Bookmark(BaseModel):
    """How much of a journal the broker has acknowledged."""

    journal: str
    seq: int = 0
    work_seq: int = 0
    revision: int = 0  # of the outages
    epochs: dict[str, dict[str, int]] = {}  # by stream: the last number in each, oldest first
    missed: int = 0  # events that retention or damage removed before their turn
    work_missed: int = 0
    rewinds: int = 0  # times that the journal was found to have gone back

    def rewind_to(self, journal: JournalReader) -> None:
        """Goes back to the last record of each stream that the journal still has as it was sent."""
        if journal.id != self.journal:
            self.journal, self.epochs = journal.id, {}
            self.seq = self.work_seq = self.revision = 0
        before = self.seq, self.work_seq, self.revision
        for stream, field in NUMBERS.items():
            number, epochs = getattr(self, field), journal.epochs(stream)
            newest = journal.newest(stream)
            reached = self.epochs.get(stream) or {"": number}
            if number > newest or epochs.of(number) != list(reached)[-1]:
                if stream != OUTAGES and number < journal.first(stream) - 1:
                    continue  # its epoch has been pruned, and all that is kept is yet to be sent
                shared = epochs.shared(reached, newest)
                self.epochs[stream] = {epoch: n for epoch, n in reached.items() if n < shared}
                self.move(stream, shared, journal)
        self.rewinds += (self.seq, self.work_seq, self.revision) != before

    def move(self, stream: str, number: int, journal: JournalReader) -> None:
        setattr(self, NUMBERS[stream], number)
        reached, epoch = self.epochs.get(stream, {}), journal.epochs(stream).of(number)
        earlier = [entry for entry in reached.items() if entry[0] != epoch][-MAX_EPOCHS:]
        self.epochs[stream] = dict([*earlier, (epoch, number)])
