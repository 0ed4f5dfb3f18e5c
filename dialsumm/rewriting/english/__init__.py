"""Word lists and grammar of English."""
