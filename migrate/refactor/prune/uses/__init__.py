"""What names a definition: code, strings, other files, and related classes."""
