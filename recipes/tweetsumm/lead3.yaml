# The first three turns; no training
extends: tweetsumm/bart
model:
  backbone: lead3
  pretrained: null
