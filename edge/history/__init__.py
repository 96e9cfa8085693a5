"""Reading what has happened from journals and recordings, for `edge.read` and the report."""
