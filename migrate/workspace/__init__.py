"""The files of a project: finding, reading and writing them."""
