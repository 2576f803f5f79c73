"""The sides of a name that are not Python: scripts, configuration and native code."""
