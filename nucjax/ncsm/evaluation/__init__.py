"""Set the methods beside each other, and beside known limits."""
