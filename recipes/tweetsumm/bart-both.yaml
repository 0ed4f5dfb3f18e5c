# BART with role interaction: a decoder for each role; a reconstruction
extends: tweetsumm/bart
both:
  divergence_weight: 0.25
