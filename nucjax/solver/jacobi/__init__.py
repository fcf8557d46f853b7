"""The no-core shell model in Jacobi coordinates for A = 2, 3 and 4, in NumPy and SciPy."""
