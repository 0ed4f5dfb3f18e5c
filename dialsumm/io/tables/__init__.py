"""From rows, of a table or of JSON, to dialogues and summaries."""
