"""Deprecated aliases: write them into renamed source, read them back, and remove them.

`read` needs only `ast`, so that finding aliases never pays for importing libcst.
"""
