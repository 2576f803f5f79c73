"""The folder that goes on PYTHONPATH. Any other module here could hide one of the user's."""
