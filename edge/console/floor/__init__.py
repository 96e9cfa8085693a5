"""The Floor page: what is happening now, and the journal's history and report."""
