# The first three turns; no training
extends: samsum/bart
model:
  backbone: lead3
  pretrained: null
