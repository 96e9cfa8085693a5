"""Finds, lifts and tracks the people of a camera that measures depth."""
