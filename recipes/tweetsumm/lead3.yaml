# The first three turns; no training
extends: tweetsumm/bart
system: lead3
model:
  pretrained: null
