"""Every name must refer to what it did, and every rename must be complete."""
