"""Rename completely, or refuse with the reason."""

from migrate.refactor.rename.plan import plan_rename

__all__ = ["plan_rename"]
