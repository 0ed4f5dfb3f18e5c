"""Finished runs and sweeps, read for the leaderboard and for judges."""
