"""Uses that cannot be rewritten because the name is put together at run time."""
