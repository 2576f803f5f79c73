"""Names that cross between code and data.

After a rename some strings spell the new name: those that are rewritten, and those that Python
makes of a definition. All others keep the old one. The rename is safe if the two kinds never meet:
no string that stays may look up what is renamed, and none that changes may look up, or be compared
with, what stays. A string that escapes may be at any lookup whose name is not known.
"""
