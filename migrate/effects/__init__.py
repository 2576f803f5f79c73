"""What running code does besides giving a value: purity, and the effects of importing."""
