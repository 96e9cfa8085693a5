"""Lifts, assessed by the revised NIOSH equation."""
