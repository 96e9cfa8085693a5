"""Causal DeST: the network that names each person's action from their joints, and its decoder."""
