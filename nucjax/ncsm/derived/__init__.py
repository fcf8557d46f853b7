"""Quantities that follow from several series, such as differences."""
