"""Every occurrence of a name, and what it refers to."""
