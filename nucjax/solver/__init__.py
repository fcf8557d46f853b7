"""The no-core shell model: oscillator bases, forces and two solvers. No JAX."""
