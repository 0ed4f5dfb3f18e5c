# BART-large as in the ReWriteSum paper
extends: samsum/bart
data:
  name: dialogsum
train:
  batch_tokens: 1000
