"""Nuclear charge radii across the chart."""
