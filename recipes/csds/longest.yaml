# The three longest turns; no training
extends: csds/bart
model:
  backbone: longest
  pretrained: null
