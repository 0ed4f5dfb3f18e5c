# BART-base as in the ReWriteSum paper
extends: dialogsum/bart
model:
  pretrained: facebook/bart-base
