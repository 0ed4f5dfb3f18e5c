# BART-base on English customer service: a model for each role
data:
  name: tweetsumm
  roles: [final, user, agent]
  max_source_tokens: 512
model:
  pretrained: facebook/bart-base
train:
  epochs: 5
  batch_size: 16  # the paper's 64 would leave 14 steps an epoch
  lr: 1.0e-4
  warmup_steps: 20
  weight_decay: 0.1
decode:
  beams: 3
  max_tokens: 150
