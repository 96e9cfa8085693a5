"""Brings a calibration to metres with Z up, where its file states neither."""
