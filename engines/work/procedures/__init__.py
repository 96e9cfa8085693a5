"""Following a procedure: its order, the beam search along it, and each person's passes."""
