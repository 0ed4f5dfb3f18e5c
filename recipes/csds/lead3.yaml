# The first three turns; no training
extends: csds/bart
system: lead3
model:
  pretrained: null
