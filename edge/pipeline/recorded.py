"""TEMPORARY."""

from engines.stages.setups import RecordedModels as RecordedModels
