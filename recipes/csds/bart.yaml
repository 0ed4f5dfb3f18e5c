# Chinese BART-base as in the RAC paper: a model for each role
data:
  name: csds
  language: zh
  roles: [final, user, agent]
  max_source_tokens: 512
model:
  pretrained: uer/bart-base-chinese-cluecorpussmall
train:
  epochs: 5
  batch_size: 64
  lr: 1.0e-4
  weight_decay: 0.1
decode:
  beams: 3
  max_tokens: 150
eval:
  moverscore_model: hfl/chinese-bert-wwm-ext
