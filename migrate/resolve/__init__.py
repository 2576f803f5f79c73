"""Scopes, modules, imports and installed libraries."""
