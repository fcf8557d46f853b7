"""The product of a two-body operator and a vector, without a many-body matrix."""
