"""What may reach a definition without naming it, and so leaves it unproven."""
