"""Aliases of what a program's users type: command-line flags and environment variables."""
