"""One beam search for every model."""
