"""Plots of estimates."""
