"""The labels files that stand beside recordings."""
