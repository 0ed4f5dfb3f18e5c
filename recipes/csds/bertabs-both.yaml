# BERTAbs with role interaction: a decoder for each role
extends: csds/bertabs
both:
  divergence_weight: 0.25
