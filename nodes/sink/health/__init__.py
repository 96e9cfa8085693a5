"""The state of each source: ok, no signal or degraded."""
