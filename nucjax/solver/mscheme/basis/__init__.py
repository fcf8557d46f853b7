"""Orbitals, the determinants of one species, and the model space of both."""
