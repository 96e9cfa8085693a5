"""The people at one source: who is in view, what is tracked of each, and their badges."""
