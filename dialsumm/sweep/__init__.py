"""Sweeps from W&B's sweep files: under its agents, or with no account."""
