"""A module for each file format. Tables and JSON give rows, and transcripts give turns."""
