"""From dead definitions to the new bytes of each file."""
