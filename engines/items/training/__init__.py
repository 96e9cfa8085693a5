"""Trains the change classifier, on composites that are drawn here. Running never imports it."""
