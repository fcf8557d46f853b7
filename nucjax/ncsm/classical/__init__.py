"""Extrapolation formulas without a network."""
