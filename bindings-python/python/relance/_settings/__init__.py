"""Checks of the user's values that the core cannot make."""
