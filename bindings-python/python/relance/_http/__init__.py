"""What the HTTP clients share."""
