"""What makes a move unsafe, asked of the project before and after it. The gate asks the same."""
