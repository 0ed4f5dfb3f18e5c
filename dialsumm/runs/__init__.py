"""A run: its folder, records, stages and tracking."""
