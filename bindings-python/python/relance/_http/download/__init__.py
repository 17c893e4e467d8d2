"""`download` and `resume`: transfers that are calls of their own, above the redirects."""
