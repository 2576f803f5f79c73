"""Speculative methods, and what a plugin needs to add one."""

from .base import Accepted, Committed, Draft, DraftContext, Drafter, SpeculativeMethod
from .registry import MethodRegistry

__all__ = [
    "Accepted",
    "Committed",
    "Draft",
    "DraftContext",
    "Drafter",
    "MethodRegistry",
    "SpeculativeMethod",
]
