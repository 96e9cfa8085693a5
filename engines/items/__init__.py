"""Finds the things that hands take and put down, in a camera's images."""
