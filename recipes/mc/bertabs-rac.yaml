# BERTAbs with role-aware centrality: one model for all roles
extends: mc/bertabs
rac:
  lambda: 0.5
train:
  keep_best: 3  # the paper reports the mean of three checkpoints
