"""The reference runtime."""
