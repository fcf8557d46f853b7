"""A user's own measurements: their file, and the default conditioned on them."""
