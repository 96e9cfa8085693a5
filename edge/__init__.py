"""Action events from people at work. These names are the whole of the Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from edge.client import CatchUpError, Subscription, subscribe
from engines.errors import InputError
from engines.records import (
    AlertRecord,
    CycleRecord,
    Event,
    ItemRecord,
    LiftRecord,
    MarkRecord,
    PostureRecord,
    ReachRecord,
    Record,
    WorkRecord,
)

# These modules of edge.api load NumPy and the models, so each is imported when it is first used.
_LAZY = {
    "analysis": ["analyze"],
    "evaluation": ["Scores", "evaluate"],
    "processor": ["Processor", "Settled"],
    "reading": ["read"],
    "result": ["Result"],
    "samples": ["sample_joints"],
    "studies": ["StudyResult", "study"],
    "training": ["TrainedModel", "TrainingProgress", "train"],
}

if TYPE_CHECKING:
    from edge.api.analysis import analyze
    from edge.api.evaluation import Scores, evaluate
    from edge.api.processor import Processor, Settled
    from edge.api.reading import read
    from edge.api.result import Result
    from edge.api.samples import sample_joints
    from edge.api.studies import StudyResult, study
    from edge.api.training import TrainedModel, TrainingProgress, train
else:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"edge.api.{module}"), name)
        raise AttributeError(f"module 'edge' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AlertRecord", "CatchUpError", "CycleRecord", "Event", "InputError", "ItemRecord", "LiftRecord",
    "MarkRecord", "PostureRecord", "Processor", "ReachRecord", "Record", "Result", "Scores",
    "Settled", "StudyResult", "Subscription", "TrainedModel", "TrainingProgress", "WorkRecord",
    "analyze", "evaluate", "read", "sample_joints", "study", "subscribe", "train",
]  # fmt: skip
