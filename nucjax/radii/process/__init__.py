"""The default radius model, a Gaussian process."""
