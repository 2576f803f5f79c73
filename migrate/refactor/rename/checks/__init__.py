"""What makes a rename unsafe. `migrate rename` and `migrate verify` both ask."""
