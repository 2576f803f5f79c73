"""`migrate verify`: is a change a mechanical refactor, and does it behave as before?"""
