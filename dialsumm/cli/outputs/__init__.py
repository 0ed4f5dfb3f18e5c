"""Systems' files of summaries, read for the commands that score, check and compare them."""
