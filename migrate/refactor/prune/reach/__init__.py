"""The reachability graph of definitions, and the search of it."""
