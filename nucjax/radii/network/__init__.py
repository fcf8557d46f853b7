"""The paper's Monte Carlo dropout network, on the residual to its Eq. (10)."""
