# The three longest turns; no training
extends: samsum/bart
model:
  backbone: longest
  pretrained: null
