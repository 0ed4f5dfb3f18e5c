# The first three turns; no training
extends: dialogsum/bart
system: lead3
model:
  pretrained: null
