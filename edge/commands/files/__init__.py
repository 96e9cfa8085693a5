"""The commands that read recordings and journals."""
