"""The commands that run or talk to a live pipeline."""
