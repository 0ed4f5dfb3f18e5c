# The first three turns; no training
extends: mc/bart
model:
  backbone: lead3
  pretrained: null
