"""Scores for the item detector. A running pipeline never imports this."""
