"""What the console keeps of a study, in a folder of its own."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from engines.disk.atomic import replacing
from engines.errors import InputError
from engines.settings import Name, Settings, describe_faults
from engines.work.settings import Takt
from engines.work.templates.template import Template

STUDY = "study.json"
RECORDINGS = "recordings"  # a folder for each, by its index, with the files of a take
# A revision has a folder in RESULTS. It gets FIGURES at once, and FILES if they are asked for.
RESULTS, FIGURES, FILES = "results", "figures.json", "files"


class StudiedRecording(Settings):
    """One of a study's takes."""

    take: str  # its id
    title: str
    station: str  # empty unless the pipeline recorded it
    source: str  # its name in the figures, which is unique in the study

    @property
    def can_give_pictures(self) -> bool:
        """The report looks for the pictures in a pipeline's recording by the source's name."""
        return self.station in ("", self.source)


class MarkedCycle(Settings):
    """One cycle that the engineer has marked, in the times of a recording."""

    recording: int = Field(ge=0)  # its index in the study
    start: float
    end: float


class CycleSearch(Settings):
    """A request to find the cycle, or to take the marked one."""

    marked: MarkedCycle | None = None


class SavedStudy(Settings):
    """All that was chosen, found and edited. The figures can be made again from it."""

    version: Literal[1] = 1
    name: Name
    made: float  # Unix time
    recordings: tuple[StudiedRecording, ...]
    takt: Takt | None = None
    revision: int = 0  # counts the edits, and the searches that changed the result
    pending: CycleSearch | None = CycleSearch()
    fault: str | None = None  # why the last search changed nothing
    searches: int = 0  # that have changed the result; an edit is of the steps that one of them gave
    marked: MarkedCycle | None = None  # from which the template came
    template: Template | None = None
    step_ids: tuple[str, ...] = ()  # by which edits name the template's steps
    edit_ids: tuple[str, ...] = ()  # of the latest edits, so that none is made twice

    @staticmethod
    def read(folder: Path) -> "SavedStudy":
        path = folder / STUDY
        try:
            return SavedStudy.model_validate_json(path.read_bytes())
        except ValidationError as error:
            if any(fault["loc"] == ("version",) for fault in error.errors()):
                raise InputError(f"{path} is of a later release: upgrade edge") from error
            why = describe_faults(error)[0]
            raise InputError(f"{path} is damaged ({why}): restore it, or delete it") from error

    def write(self, folder: Path) -> None:
        with replacing(folder / STUDY) as draft:
            draft.write_text(self.model_dump_json(), "utf-8")


def result_folder(folder: Path, revision: int) -> Path:
    return folder / RESULTS / str(revision)


def timed_revision(folder: Path) -> int | None:
    """The newest revision that has its figures."""
    return max(
        (int(path.parent.name) for path in folder.glob(f"{RESULTS}/*/{FIGURES}")), default=None
    )
