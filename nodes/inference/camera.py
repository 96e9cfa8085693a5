"""TEMPORARY."""

from engines.stages.topics import picture as picture
