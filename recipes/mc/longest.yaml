# The three longest turns; no training
extends: mc/bart
model:
  backbone: longest
  pretrained: null
