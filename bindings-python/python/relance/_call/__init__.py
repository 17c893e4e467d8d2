"""A policy, and the drivers of one call under it."""
