"""Recordings: MCAP files that the sink writes and a capture node replays."""
