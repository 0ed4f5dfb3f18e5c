"""From dialogues to batches of tokens: named data sets, splits, tokenizers and batching."""
