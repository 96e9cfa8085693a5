"""Hides the faces in pictures that are to be stored."""
