"""The code that runs inside the user's own Python processes, and the traces that it leaves.

It is loaded by path, under a private name, where migrate may not be installed. So it imports
only itself, the standard library and (once the program has done so) torch, and it keeps to the
syntax of Python 3.9.
"""
