"""Plans: select, check, edit."""
