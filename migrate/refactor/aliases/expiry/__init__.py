"""The uses of aliases that are left in the project, and how they move to the new names."""
