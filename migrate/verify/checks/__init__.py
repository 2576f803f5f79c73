"""Each check accounts for one kind of difference, or reports it as left over."""
