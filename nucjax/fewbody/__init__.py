"""The no-core shell model in Jacobi coordinates for A = 2, 3 and 4, in NumPy and SciPy.

The method follows Navrátil, Kamuntavičius and Barrett, Phys. Rev. C 61, 044001.
"""
