# The utterance rewriter on Task's restaurant dialogues
data:
  name: task
system: rewriter
model:
  dropout: 0.3
rewriter:
  hidden: 200
  channels: 64
  context_words: 96
  connectives: [of, the, "'s", about, in, for]
  class_weights: [0.3, 0.3, 0.4]
  pieces: 3
  min_precision: 0
train:
  epochs: 24
  batch_size: 48
  lr: 1.5e-3
  warmup_steps: 100
  validate_every: 300
  log_every: 50
