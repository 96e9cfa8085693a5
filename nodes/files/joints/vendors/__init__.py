"""The exports that belong to one maker's software."""
