"""Fold code in which some expressions have a known value. Start at `statements.py`.

As in `codemods.remove`, the text is cut at the positions that `ast` gives, so that all else keeps
its bytes and a large file costs no more than a small one.
"""
