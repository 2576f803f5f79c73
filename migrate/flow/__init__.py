"""Where a value goes: one directed graph, in which whatever has no model is an escape."""
