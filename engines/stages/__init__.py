"""The stages from frames to events, which the nodes and the processor both run."""
