"""Recordings drawn as video files."""
