"""What each name in a project can refer to."""
