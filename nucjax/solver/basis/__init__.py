"""Oscillator functions, angular momentum and meshes."""
