# The three longest turns; no training
extends: mc/bart
system: longest
model:
  pretrained: null
