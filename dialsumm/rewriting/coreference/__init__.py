"""Name replacement (ReWriteSum, section 3.3): pronouns give way to the names they stand for."""
