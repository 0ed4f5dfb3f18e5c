# The best measured here: BART-base with salience, in one epoch
extends: samsum/bart-base
salience:
  weight: 0.5
train:
  max_steps: 920
  batch_size: 16
  lr: 1.0e-4
  new_lr: 2.0e-3
  warmup_steps: 60
tune:
  beams: [4, 8]
  length_penalty: [1, 1.25, 1.5, 2]
