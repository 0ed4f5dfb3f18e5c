# The first three turns; no training
extends: dialogsum/bart
model:
  backbone: lead3
  pretrained: null
