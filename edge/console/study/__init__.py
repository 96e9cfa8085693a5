"""Time studies of recordings: finding the cycle, editing its steps, and putting it to use."""
