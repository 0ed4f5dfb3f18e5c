# The three longest turns; no training
extends: tweetsumm/bart
system: longest
model:
  pretrained: null
