"""Three-body forces between the antisymmetric states of three nucleons, for both solvers."""
