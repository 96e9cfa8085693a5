"""The runtimes for an NVIDIA GPU."""
