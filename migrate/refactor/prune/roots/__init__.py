"""What is needed though no code names it: entry points, tests and the API."""
