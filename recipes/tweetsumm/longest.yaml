# The three longest turns; no training
extends: tweetsumm/bart
model:
  backbone: longest
  pretrained: null
