"""Turns with their rewrites, to train a rewriter on: published, or made from dialogues."""
