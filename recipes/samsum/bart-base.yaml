# BART-base as in the ReWriteSum paper
extends: samsum/bart
model:
  pretrained: facebook/bart-base
