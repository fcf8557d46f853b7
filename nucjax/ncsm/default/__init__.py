"""The default extrapolator: scale-free networks, calibrated on held-out families of forces."""
