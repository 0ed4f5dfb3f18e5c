# The pointer-generator as in the RAC paper: a model for each role
data:
  name: csds
  language: zh
  roles: [final, user, agent]
  max_source_tokens: 512
model:
  backbone: pgn
train:
  epochs: 40  # the last quarter with coverage
  batch_size: 16
  optimizer: adagrad
  lr: 0.15
  schedule: constant
  max_grad_norm: 2
decode:
  beams: 5
  max_tokens: 100
eval:
  moverscore_model: hfl/chinese-bert-wwm-ext
