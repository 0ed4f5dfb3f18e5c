"""What a recipe may add to a backbone."""
