"""TEMPORARY."""

from engines.stages.topics import joints_message as joints_message
