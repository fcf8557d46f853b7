"""From users' tables and result files to the tidy table. No JAX."""
