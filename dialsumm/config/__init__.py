"""Recipes: their schema, their files and the bundled ones. docs/recipes.md describes each key."""
