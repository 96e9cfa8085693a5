"""The files of ELAN: its own .eaf, and its exports as text."""
