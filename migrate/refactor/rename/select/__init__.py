"""Which definitions a rename changes, and which occurrences go with them."""
