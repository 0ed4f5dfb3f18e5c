# BERTAbs as in the RAC paper: a model for each role
data:
  name: csds
  language: zh
  roles: [final, user, agent]
  max_source_tokens: 512
model:
  backbone: bertabs
  pretrained: google-bert/bert-base-chinese
train:
  max_steps: 4000
  validate_every: 400
  batch_size: 32
  lr: 6.3e-5
  new_lr: 6.3e-4
  schedule: inverse_sqrt
  warmup_steps: 1000
  label_smoothing: 0.1
decode:
  beams: 5
  max_tokens: 200
  length_form: gnmt
  length_penalty: 0.95
eval:
  moverscore_model: hfl/chinese-bert-wwm-ext
