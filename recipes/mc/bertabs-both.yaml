# BERTAbs with role interaction: a decoder for each role
extends: mc/bertabs
both:
  divergence_weight: 0.25
