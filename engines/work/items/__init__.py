"""Things that are taken and put down: their records, their bins and their rules."""
