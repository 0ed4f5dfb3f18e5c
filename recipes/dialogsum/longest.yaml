# The three longest turns; no training
extends: dialogsum/bart
model:
  backbone: longest
  pretrained: null
