"""The journal and the recordings."""
