"""Synthetic camera frames, faults and views, for the measurements and the tests."""
