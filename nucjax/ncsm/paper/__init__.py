"""The extrapolation paper's ABS, ABS' and DIFF ensembles."""
