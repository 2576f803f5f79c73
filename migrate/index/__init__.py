"""One file in, cached data out: facts, bindings and words."""
