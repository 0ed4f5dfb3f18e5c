# The first three turns; no training
extends: mc/bart
system: lead3
model:
  pretrained: null
