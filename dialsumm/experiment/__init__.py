"""Recipes and runs: the one place that joins data, models, training and scoring."""
