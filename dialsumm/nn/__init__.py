"""What networks are built from: packed sequences, layers, caches and faster copies."""
