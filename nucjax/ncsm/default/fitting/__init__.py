"""What only the training of the default needs."""
