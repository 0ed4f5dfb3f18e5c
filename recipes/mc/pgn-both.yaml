# The pointer-generator with role interaction: a decoder for each role
extends: mc/pgn
both:
  divergence_weight: 1
