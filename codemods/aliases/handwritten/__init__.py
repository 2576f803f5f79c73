"""Aliases that people wrote: recognise them, and tell whether they forward exactly."""
