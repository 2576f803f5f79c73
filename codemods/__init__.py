"""libcst rewrites: source and instructions in, source out."""
