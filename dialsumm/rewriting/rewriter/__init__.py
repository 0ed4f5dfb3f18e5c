"""The incomplete-utterance rewriter (ReWriteSum, section 3.2)."""
