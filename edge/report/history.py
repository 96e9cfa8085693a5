from edge.history.reader import History  # noqa: F401  # TEMPORARY
