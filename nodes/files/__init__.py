"""Joints, labels and calibrations as files, with a module for each format."""
