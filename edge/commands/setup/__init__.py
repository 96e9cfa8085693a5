"""The commands that set up, check and measure a machine."""
