"""Tracks hands in colour images, with or without a body."""
