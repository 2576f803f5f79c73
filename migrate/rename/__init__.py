"""Rename completely, or refuse with the reason."""

from migrate.rename.plan import plan_rename

__all__ = ["plan_rename"]
