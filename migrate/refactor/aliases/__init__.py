"""Deprecated aliases: add them with a rename, find them, list their uses, and expire them."""
