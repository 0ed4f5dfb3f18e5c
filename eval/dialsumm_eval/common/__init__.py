"""Plumbing that dialsumm shares. It lives here so that this package stands alone."""
