"""Results, and how they are written, drawn and set beside experiment."""
