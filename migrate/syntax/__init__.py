"""From a file's bytes to its code, its layout and its syntax tree."""
