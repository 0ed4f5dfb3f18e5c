# The pointer-generator with role interaction: a decoder for each role
extends: tweetsumm/pgn
both:
  divergence_weight: 1
