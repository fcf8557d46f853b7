"""Long and pivoted tables."""
