"""TEMPORARY."""

from engines.stages.features import FeatureStage as FeatureStage
