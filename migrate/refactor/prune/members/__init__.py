"""Parameters, attributes and locals: what reads them, and which code goes with them."""
