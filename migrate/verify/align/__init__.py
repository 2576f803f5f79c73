"""Which statement of the base became which statement of the head."""
