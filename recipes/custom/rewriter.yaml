# An utterance rewriter, on pairs made from your own English dialogues
system: rewriter
model:
  dropout: 0.1
train:
  epochs: 3
  batch_size: 32
  lr: 3.0e-3
  warmup_steps: 20
  log_every: 50
