"""Annotations may change where nothing reads them and evaluating them cannot fail."""
