"""The few-body training sets, with their limits."""
