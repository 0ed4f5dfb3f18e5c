# The three longest turns; no training
extends: samsum/bart
system: longest
model:
  pretrained: null
