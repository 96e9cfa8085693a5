"""The recipe of the bundled lifting network, and the scripts behind its figures."""
