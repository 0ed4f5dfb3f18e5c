# The demo's BART-base, on the bundled model-written sample
data:
  name: sample
model:
  pretrained: facebook/bart-base
train:
  epochs: 2
  batch_size: 16
  lr: 1.0e-4
  warmup_steps: 5
decode:
  max_tokens: 64
eval:
  metrics: [rouge, bleu]
