"""From no-core shell model results in finite spaces to the converged value."""
