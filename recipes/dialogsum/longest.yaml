# The three longest turns; no training
extends: dialogsum/bart
system: longest
model:
  pretrained: null
