"""Take definitions out of one source, put them into another, and add the imports that they need."""

Splice = tuple[int, int, str]  # start, end, and the text to stand there
