"""Backbones, and what is built on them."""
