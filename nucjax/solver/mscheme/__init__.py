"""The no-core shell model in a basis of Slater determinants of fixed M, for up to 16 nucleons."""
