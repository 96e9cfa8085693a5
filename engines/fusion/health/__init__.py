"""Detects the faults of a station: a sensor that was moved, or whose tracker is stuck."""
