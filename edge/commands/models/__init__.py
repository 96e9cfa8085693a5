"""The commands that train, score and build models."""
