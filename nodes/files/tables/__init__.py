"""Delimited text as people save it, for joints and labels alike."""
