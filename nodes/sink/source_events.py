"""TEMPORARY."""

from typing import Any

from engines.stages.sink.source_events import SourceEvents as SourceEvents

Message = dict[str, Any]
