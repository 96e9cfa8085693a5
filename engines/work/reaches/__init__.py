"""Hands that reach into bins."""
