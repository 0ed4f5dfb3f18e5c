"""Word lists and grammar of English, for the rewriter's pairs and for name replacement."""
