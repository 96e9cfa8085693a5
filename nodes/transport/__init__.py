"""What the processes share: the loop, the wire, heartbeats and CURVE."""
