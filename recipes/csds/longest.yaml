# The three longest turns; no training
extends: csds/bart
system: longest
model:
  pretrained: null
