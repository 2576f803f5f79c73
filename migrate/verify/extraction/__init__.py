"""Extracted and inlined functions: inline the helper on the side that has it, and compare."""
