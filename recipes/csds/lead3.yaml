# The first three turns; no training
extends: csds/bart
model:
  backbone: lead3
  pretrained: null
