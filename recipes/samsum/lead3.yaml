# The first three turns; no training
extends: samsum/bart
system: lead3
model:
  pretrained: null
