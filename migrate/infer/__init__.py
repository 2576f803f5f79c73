"""What an expression may be: values, members, classes and calls."""
