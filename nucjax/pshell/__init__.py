"""The training set of p-shell nuclei, from the M-scheme solver."""
