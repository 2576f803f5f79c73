"""What Python and libraries do with names and values, as data."""
