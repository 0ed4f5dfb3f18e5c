"""Whether a summary is true to its dialogue, sentence by sentence."""
