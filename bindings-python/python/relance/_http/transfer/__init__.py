"""Bodies that arrive over several replies. The core's machine says how they fit together."""
