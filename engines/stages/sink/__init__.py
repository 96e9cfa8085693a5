"""What the sink node runs: the decoder and the work monitor of each source."""
