"""Rename, prune and verify Python code."""

__version__ = "0.1.0"
