# BERTAbs with role interaction: a decoder for each role
extends: tweetsumm/bertabs
both:
  divergence_weight: 0.25
