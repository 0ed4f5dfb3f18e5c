# BART with role interaction: a decoder for each role; a reconstruction
extends: mc/bart
both:
  divergence_weight: 0.25
