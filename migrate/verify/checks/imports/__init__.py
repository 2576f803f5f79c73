"""Imports may change, as long as the same effects happen in the same order."""
