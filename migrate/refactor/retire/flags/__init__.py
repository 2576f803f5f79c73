"""What the code says of a flag, for each form of FLAG. Start at `find.py`."""
