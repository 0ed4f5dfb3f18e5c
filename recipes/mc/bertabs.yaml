# BERTAbs as in the RAC paper: a model for each role
extends: csds/bertabs
data:
  name: mc
  max_target_tokens: 400
train:
  max_steps: 8000
